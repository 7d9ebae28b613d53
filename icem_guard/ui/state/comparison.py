"""One text, and a person's interventions on it. All that is on show is worked out from these."""

from functools import lru_cache, partial
from typing import Any, NamedTuple

from icem_guard.errors import ICEMError
from icem_guard.logic.results import Counterfactual, Prediction
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.logic.texts import MAX_CHARACTERS
from icem_guard.model import ICEM

MAX_FIELD_CHARACTERS = 2_000


class Question(NamedTuple):
    """All that a verdict depends on."""

    fingerprint: str
    text: str
    instruction: str
    rule: Rule | None = None
    concepts: tuple[tuple[str, bool], ...] = ()


class Comparison:
    def __init__(self, model: ICEM, text: str, instruction: str = "") -> None:
        self.text, self.instruction = text, instruction
        # The concepts that the person has switched.
        self.settings: dict[str, bool] = {}
        # The person's rule as they typed it. While this is None, the field follows the model.
        self.typed: str | None = None
        # The builder's controls, while they hold only half a rule.
        self._half: tuple[dict[str, bool], str | None] | None = None
        # The rule and the switches that the last step took away, so that it can be undone.
        self.dropped: tuple[str | None, dict[str, bool]] | None = None
        self.use(model)

    @property
    def saved(self) -> dict[str, Any]:
        text = self.text if len(self.text) <= MAX_CHARACTERS else ""
        return {"text": text, "instruction": self.instruction, "settings": self.settings, "typed": self.typed}

    def restore(self, saved: dict[str, Any]) -> None:
        self.text, self.instruction, self.typed = saved["text"], saved["instruction"], saved["typed"]
        self.settings = saved["settings"]
        self.use(self.model)

    def use(self, model: ICEM) -> None:
        """The same text and interventions, under another policy."""
        self.model = model
        self.settings = {name: value for name, value in self.settings.items() if name in model.task.concepts}
        self._predict = lru_cache(maxsize=8)(partial(_prediction_or_error, model))
        self._counterfactual = lru_cache(maxsize=2)(model.counterfactual)

    @property
    def own(self) -> Prediction | None:
        """What the model decides by itself. None while there is no text, or one that it refuses."""
        made = self._predict(self.text, ())
        return made if isinstance(made, Prediction) else None

    @property
    def steered(self) -> Prediction | None:
        """What the model decides with the person's concepts."""
        made = self._predict(self.text, tuple(self.settings.items()))
        return made if isinstance(made, Prediction) else None

    @property
    def text_error(self) -> str:
        made = self._predict(self.text, tuple(self.settings.items()))
        return str(made) if isinstance(made, ICEMError) and self.text.strip() else ""

    @property
    def counterfactual(self) -> Counterfactual | None:
        return self._counterfactual(self.text) if self.own else None

    @property
    def field(self) -> str:
        """What the rule field holds."""
        return self.typed if self.typed is not None else str((self.steered and self.steered.rule) or "")

    @property
    def rule(self) -> Rule | None:
        """The person's own."""
        rule = self._parsed
        return rule if isinstance(rule, Rule) else None

    @property
    def rule_error(self) -> str:
        if self._half:
            return f"Choose {'a label' if self._half[0] else 'at least one concept'}."
        return str(rule) if isinstance(rule := self._parsed, ICEMError) else ""

    @property
    def built(self) -> tuple[dict[str, bool], str | None]:
        """What the builder shows: the state of each concept in the rule, and the label."""
        return self._half or ((dict(rule.literals), rule.label) if (rule := self._shown) else ({}, None))

    @property
    def _shown(self) -> Rule | None:
        steered = self.steered
        return self.rule if self.typed is not None else steered.rule if steered else None

    @property
    def given_rule(self) -> Rule | None:
        """The person's rule, unless it is the one that the model would use anyway."""
        steered = self.steered
        return None if steered and steered.rule == self.rule else self.rule

    @property
    def controlled(self) -> Question:
        return Question(self.model.fingerprint, self.text, self.instruction.strip())

    @property
    def intervened(self) -> Question | None:
        question = self.controlled._replace(rule=self.given_rule, concepts=tuple(self.settings.items()))
        return None if question == self.controlled else question

    @property
    def questions(self) -> list[Question]:
        """Those of the two sides that have a label to explain."""
        sides = [(self.controlled, self.own), (self.intervened, self.steered)]
        return [asked for asked, made in sides if asked and made and (made.label or asked.rule)]

    @property
    def suggestion(self) -> Rule | None:
        """A short rule that holds on this text and gives another label."""
        own, task = self.own, self.model.task
        if own is None:
            return None
        found = [name for name, score in own.concepts.items() if score > TRUE_ABOVE]
        for name in found:
            if (label := task.supported_label(name)) not in (None, own.label):
                return Rule(literals={name: True}, label=label)
        return next(iter(own.rivals), None)

    def read(self, text: str) -> None:
        """A rule that the person wrote outlasts the text. Switched concepts do not."""
        if text != self.text:
            self.dropped = (self.typed, self.settings) if self.settings else self.dropped
            self.text, self.settings = text, {}
            if not self._half and not (self.typed or "").strip():
                self.typed = None
        elif self.own is None:
            self._predict.cache_clear()  # An annotator's failure may pass.

    def type_rule(self, typed: str) -> None:
        self.typed, self._half = short_field(typed), None

    def instruct(self, typed: str) -> None:
        self.instruction = short_field(typed)

    def build(self, literals: dict[str, bool], label: str | None) -> None:
        """A concept that keeps its side keeps its grade."""
        shown = self._shown
        kept = {
            name: grade
            for name, grade in (shown.thresholds.items() if shown else ())
            if shown and literals.get(name) == shown.literals[name]
        }
        whole = Rule(literals=literals, label=label, thresholds=kept) if literals and label else None
        self.typed, self._half = str(whole or ""), None if whole else (literals, label)

    def set_literal(self, concept: str, value: bool | None) -> None:
        built, label = self.built
        literals = {**built, self.model.task.match_concept(concept): value}
        self.build({name: value for name, value in literals.items() if value is not None}, label)

    def conclude(self, label: str) -> None:
        self.build(self.built[0], self.model.task.match_label(label))

    def switch(self, concept: str, value: bool) -> None:
        """Setting it to what the model finds in this text is no intervention."""
        concept, own = self.model.task.match_concept(concept), self.own
        self.settings = {name: other for name, other in self.settings.items() if name != concept}
        if own and self.model.decider.would_change(concept, own.concepts[concept], value):
            self.settings[concept] = value

    def apply_counterfactual(self) -> None:
        found = self.counterfactual
        if found is None:
            raise ICEMError("No change of concepts gives this text another label.")
        if self.typed or self.settings != found.concepts:
            self.reset()
        self.settings = dict(found.concepts)

    def reset(self) -> None:
        self.dropped = (self.typed, self.settings) if self.typed or self.settings else self.dropped
        self.settings = {}
        self.release_rule()

    def bring_back(self) -> None:
        if self.dropped:
            (self.typed, settings), self._half, self.dropped, self.settings = self.dropped, None, None, {}
            for concept in [name for name in settings if name in self.model.task.concepts]:
                self.switch(concept, settings[concept])

    def release_rule(self) -> None:
        self.typed, self._half = None, None

    @property
    def _parsed(self) -> Rule | ICEMError | None:
        try:
            return Rule.parse(self.typed, self.model.task) if self.typed and self.typed.strip() else None
        except ICEMError as error:
            return error


def short_field(typed: str) -> str:
    if len(typed) > MAX_FIELD_CHARACTERS:
        raise ICEMError(f"A rule or an instruction has at most {MAX_FIELD_CHARACTERS:,} characters here.")
    return typed


def _prediction_or_error(
    model: ICEM, text: str, given: tuple[tuple[str, bool], ...]
) -> Prediction | ICEMError:
    try:
        return model.predict(text, concepts=dict(given), evidence=True)
    except ICEMError as error:
        return error
