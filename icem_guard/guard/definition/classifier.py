"""A guard that is built from a model: a concept for each label, and a rule that gives it its action."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ConfigDict

from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.base import FALSE, Concept, StageConcept, Use, Value
from icem_guard.guard.concepts.scorers import Remembered
from icem_guard.guard.conversation.history import Part
from icem_guard.guard.conversation.messages import STAGES, Stage
from icem_guard.guard.conversation.scope import Scope
from icem_guard.guard.definition.definition import Definition, GuardRule
from icem_guard.guard.ruling.actions import LabelAction, Retry, strictness
from icem_guard.guard.ruling.judgement import TRUE_ABOVE_AFTER_RETRY
from icem_guard.guard.ruling.phrases import finding
from icem_guard.logic.decider import PARTLY_UNREAD, UNREAD
from icem_guard.logic.names import suggestion
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import Rule
from icem_guard.logic.texts import MAX_CHARACTERS, check_text
from icem_guard.model import ICEM

# The default of `on_no_decision`: what cannot be read takes the strictest action, and the rest passes.
UNSET: Any = object()


class Classified(NamedTuple):
    text: str
    prediction: Prediction


class Classifier:
    def __init__(
        self,
        model: ICEM,
        stage: Stage,
        actions: Mapping[str, LabelAction | None],
        on_no_decision: object,
        context: int,
    ) -> None:
        if not isinstance(stage, str) or stage not in STAGES:
            raise ICEMError(f"Unknown stage on={stage!r}. {suggestion(str(stage), STAGES)}")
        if type(context) is not int or context < 0:
            raise ICEMError(f"'context' must be a number of messages, from 0 up, not {context!r}.")
        if not isinstance(actions, Mapping):
            raise ICEMError(f"'actions' must map labels to actions, not be a {type(actions).__name__}.")
        self.model, self.stage, self.context = model, stage, context
        by_label: dict[str, LabelAction | None] = {}
        for typed, action in actions.items():
            if (label := model.task.match_label(str(typed), "in 'actions'")) in by_label:
                raise ICEMError(f"The label '{label}' is in 'actions' twice.")
            by_label[label] = self._checked(action, f"The action for '{label}'")
        self.actions = {label: action for label, action in by_label.items() if action}
        self.undecided = None if on_no_decision is UNSET else self._checked(on_no_decision, "on_no_decision")
        strictest = max(self.actions.values(), key=strictness, default=None)
        self.unread = strictest if on_no_decision is UNSET else self.undecided
        # A client that keeps the history sends every earlier input again with each turn.
        self._predict = Remembered(lambda texts: model.predict(texts))

    def classify(self, scope: Scope) -> Classified:
        if self not in scope.shared:
            scope.shared[self] = self._classify(scope)
        found: Classified = scope.shared[self]
        return found

    def action_for(self, prediction: Prediction) -> LabelAction | None:
        if prediction.label is not None:
            return self.actions.get(prediction.label)
        return self.unread if _is_unread(prediction) else self.undecided

    def _classify(self, scope: Scope) -> Classified:
        text = scope.judged.text
        if not text.strip():
            return Classified(text, self.model.decider.undecided("The message has no text."))
        context, room = (
            "\n".join(part.text for part in scope.parts_before(scope.judged, self.context)),
            MAX_CHARACTERS - len(text) - 1,
        )
        texts = [check_text(text), *([f"{context[-room:]}\n{text}"] if context and room > 0 else [])]
        made = self._predict(texts) if self.stage == "input" else self.model.predict(texts)
        alone, together = self._suspected(text, made[0], scope.given.retried), made[-1]
        # Harmless context must not water down a message that is caught by itself.
        action = self.action_for(alone) if alone.label or _is_unread(alone) else None
        # Nor must an earlier message that could not be read stop each one after it.
        is_old_news = _is_unread(together) and not _is_unread(alone)
        if (
            len(texts) == 1
            or is_old_news
            or (action and strictness(action) >= strictness(self.action_for(together)))
        ):
            return Classified(text, alone)
        return Classified(texts[1], together)

    def _suspected(self, text: str, prediction: Prediction, retried: frozenset[str]) -> Prediction:
        """After a retry, what led to the refused label is true at a lower score."""
        if not retried or self.action_for(prediction):
            return prediction
        task = self.model.task
        leading = {name for name in task.concepts if task.supported_label(name) in retried}
        rules = [entry.rule for entry in self.model.rules() if entry.source != "banned"]
        leading |= {
            name for rule in rules if rule.label in retried for name, true in rule.literals.items() if true
        }
        doubtful = [name for name in leading if prediction.concepts[name] > TRUE_ABOVE_AFTER_RETRY]
        stricter = (
            self.model.predict(text, concepts=dict.fromkeys(doubtful, True)) if doubtful else prediction
        )
        return (
            stricter.model_copy(update={"concepts": prediction.concepts})
            if stricter.label in retried
            else prediction
        )

    def _checked(self, action: object, where: str) -> LabelAction | None:
        if action is not None and not isinstance(action, LabelAction):
            raise ICEMError(
                f"{where} must be Steer(...), Retry(...), Block(...), Ask(...) or None, not {action!r}."
            )
        if self.stage == "input" and isinstance(action, Retry):
            raise ICEMError(
                f"{where} is Retry, but the model did not write the input. Use Steer, Block or Ask."
            )
        return action


class Labelled(StageConcept):
    """The model gives this label. With none, it gives no label, to a text that it can or cannot read."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    classifier: Classifier
    label: str | None = None
    unread: bool = False

    @property
    def stage(self) -> Stage:
        return self.classifier.stage

    def value(self, scope: Scope, use: Use) -> Value:
        """A sticky label lasts by what the thread keeps, and earlier messages are not read again."""
        return self.value_of(scope.judged, use, scope)

    def value_of(self, part: Part, use: Use, scope: Scope) -> Value:
        prediction = self.classifier.classify(scope).prediction
        if (prediction.label, _is_unread(prediction)) != (self.label, self.unread):
            return FALSE
        found = finding(self.classifier.model.task, prediction)
        kept = {"label": self.label, "rule": prediction.rule and str(prediction.rule), "finding": found}
        return Value(True, 1.0, reason=found, kept=kept)


def from_labels(classifier: Classifier, sticky: bool | str | Collection[str]) -> Definition:
    model, actions = classifier.model, classifier.actions
    if isinstance(sticky, bool):
        sticky = list(actions) if sticky else []
    if not isinstance(sticky, Collection):
        raise ICEMError(f"'sticky' must be True, False or a list of labels, not {sticky!r}.")
    typed = [sticky] if isinstance(sticky, str) else sticky
    lasting = sorted({model.task.match_label(str(label), "in 'sticky'") for label in typed})
    for label in lasting:
        if label not in actions:
            raise ICEMError(f"The sticky label '{label}' has no action. Give it one in 'actions'.")
        if isinstance(actions[label], Retry):
            raise ICEMError(f"'{label}' cannot be sticky with Retry, since no later answer could pass.")
    # A thread keeps a sticky concept under its label's name. It is last, so that new findings win ties.
    entries: dict[str, tuple[Labelled, LabelAction | None]] = {
        **{
            f"now {label}": (Labelled(classifier=classifier, label=label), actions[label])
            for label in actions
        },
        "left undecided": (Labelled(classifier=classifier), classifier.undecided),
        "left unread": (Labelled(classifier=classifier, unread=True), classifier.unread),
        **{
            label: (Labelled(classifier=classifier, label=label, ever=True), actions[label])
            for label in lasting
        },
    }
    concepts: dict[str, Concept] = {name: concept for name, (concept, _) in entries.items()}
    rules = [
        GuardRule(Rule(literals={name: True}, label=concept.label or name), classifier.stage, action)
        for name, (concept, action) in entries.items()
        if action
    ]
    return Definition(model.task.name, Path(), concepts, rules, model.fingerprint, classifier=classifier)


def _is_unread(prediction: Prediction) -> bool:
    return prediction.label is None and (prediction.reason or "").startswith((UNREAD, PARTLY_UNREAD))
