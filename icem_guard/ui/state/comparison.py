"""One text, a person's interventions on it, and the LLM's answers so far."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.logic.results import Counterfactual, Opinion, Prediction, Verdict
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.model import ICEM
from icem_guard.ui.jobs import Job
from icem_guard.ui.workshop import Workshop

_VERDICTS_KEPT = 16

Settings = tuple[tuple[str, bool], ...]


class Question(NamedTuple):
    """All that a verdict depends on."""

    fingerprint: str
    text: str
    rule: Rule | None = None
    concepts: Settings = ()


class Comparison:
    def __init__(self, model: ICEM, example: str) -> None:
        self.text = example
        self._example = Question(model.fingerprint, example)
        # The concepts that the person has switched.
        self.settings: dict[str, bool] = {}
        # What the rule field holds. Until the person edits it, it follows the model.
        self.field = ""
        self.rule: Rule | None = None
        self.rule_error = ""
        self._edited = False
        # A click sent just before the field was rewritten still carries the old spelling.
        self._overwritten: set[str] = set()
        # The builder's controls, which can hold half a rule.
        self.literals: dict[str, bool] = {}
        self.label: str | None = None
        self._verdicts: dict[Question, Job[Verdict]] = {}
        self._opinion: tuple[str, Job[Opinion]] | None = None
        self.model = model
        self.use(model)
        self.follow()

    def use(self, model: ICEM) -> None:
        """The same text and interventions, under another policy."""
        if self.model.task.concepts.keys() - model.task.concepts.keys():
            self.reset()  # They may name a concept that the earlier policy added.
        self.model = model
        predict = partial(model.predict, evidence=True)
        self._predict = lru_cache(maxsize=8)(lambda text, given: predict(text, concepts=dict(given)))
        self._counterfactual = lru_cache(maxsize=8)(model.counterfactual)

    @property
    def own(self) -> Prediction | None:
        """What the model decides by itself. None while there is no text."""
        return self._predict(self.text, ()) if self.text else None

    @property
    def steered(self) -> Prediction | None:
        """What the model decides with the person's concepts."""
        return self._predict(self.text, tuple(self.settings.items())) if self.text else None

    @property
    def counterfactual(self) -> Counterfactual | None:
        return self._counterfactual(self.text) if self.text else None

    @property
    def given_rule(self) -> Rule | None:
        """The person's rule, unless it is the one that the model would use anyway."""
        steered = self.steered
        return None if steered and steered.rule == self.rule else self.rule

    @property
    def controlled(self) -> Question:
        return Question(self.model.fingerprint, self.text)

    @property
    def intervened(self) -> Question | None:
        question = self.controlled._replace(rule=self.given_rule, concepts=tuple(self.settings.items()))
        return None if question == self.controlled else question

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
        """Takes a new text. One that the model refuses leaves everything as it was."""
        if text != self.text or not text:
            self._predict(text, ())
            self.text, self.settings = text, {}

    def type_rule(self, typed: str) -> None:
        self._overwritten.clear()
        self.field, self._edited, self.rule, self.rule_error = typed, bool(typed.strip()), None, ""
        if not self._edited:
            self.literals, self.label = {}, None
            return
        try:
            self.rule = Rule.parse(typed, self.model.task)
        except ICEMError as error:
            self.rule_error = str(error)
        else:
            self.literals, self.label = dict(self.rule.literals), self.rule.label

    def confirm_rule(self, typed: str) -> None:
        """Takes the field as a button sent it, which can be ahead of its last keystroke or behind a click."""
        if typed != self.field and typed not in self._overwritten:
            self.type_rule(typed)

    def build(self, literals: Mapping[str, bool], label: str | None) -> None:
        self.literals, self.label, self._edited = dict(literals), label, True
        self.rule = Rule(literals=self.literals, label=label) if literals and label else None
        self.rule_error = "" if self.rule else f"Choose {'a label' if literals else 'at least one concept'}."
        self._write(str(self.rule or ""))

    def set_literal(self, concept: str, value: bool | None) -> None:
        literals = {**self.literals, self.model.task.match_concept(concept): value}
        self.build({name: value for name, value in literals.items() if value is not None}, self.label)

    def switch(self, concept: str) -> None:
        concept, own = self.model.task.match_concept(concept), self.own
        if self.settings.pop(concept, None) is None and own:
            self.settings[concept] = own.concepts[concept] <= TRUE_ABOVE

    def apply_counterfactual(self) -> None:
        found = self.counterfactual
        if found is None:
            raise ICEMError("No change of concepts gives this text another label.")
        self.reset()
        self.settings = dict(found.concepts)

    def reset(self) -> None:
        self.settings = {}
        self.release_rule()

    def release_rule(self) -> None:
        self.rule, self.rule_error, self._edited = None, "", False

    def follow(self) -> None:
        """Puts the model's rule in the field and the builder, unless the person has written their own."""
        if not self._edited:
            steered = self.steered
            rule = steered.rule if steered else None
            self.literals = dict(rule.literals) if rule else {}
            self.label = steered.label if steered else None
            self._write(str(rule or ""))

    def verdict(self, question: Question) -> Job[Verdict] | None:
        return self._verdicts.get(question)

    @property
    def opinion(self) -> Job[Opinion] | None:
        return self._opinion[1] if self._opinion and self._opinion[0] == self.text else None

    @property
    def jobs(self) -> list[Job[Any]]:
        return [*self._verdicts.values(), *([self._opinion[1]] if self._opinion else [])]

    def explain(self, workshop: Workshop) -> None:
        """Asks the LLM for whichever of the two verdicts it has not yet written."""
        sides = {self.controlled: self.own, self.intervened: self.steered}
        self.stop(keep=[*sides])
        for question, prediction in sides.items():
            if question is None or prediction is None or (prediction.label or question.rule) is None:
                continue
            store = workshop.example_verdicts if question == self._example else self._verdicts
            job = store.pop(question, None)
            if job is None or job.status in ("cancelled", "failed"):
                job = workshop.writing.submit(_explaining(workshop, self.model, question))
            store[question] = self._verdicts[question] = job
        self._verdicts = dict(list(self._verdicts.items())[-_VERDICTS_KEPT:])

    def ask_without_rule(self, workshop: Workshop) -> None:
        model, text = self.model, self.text
        if self.opinion is None or self.opinion.status in ("cancelled", "failed"):
            self.drop_opinion()
            self._opinion = text, workshop.writing.submit(lambda _: workshop.chain(model).without_rule(text))

    def drop_opinion(self) -> None:
        if self._opinion:
            self._opinion[1].cancel()
        self._opinion = None

    def stop(self, keep: list[Question | None]) -> None:
        """Gives up places in the LLM's lane, but never the example's, which others may be waiting on."""
        for question, job in self._verdicts.items():
            if question not in keep and question != self._example:
                job.cancel()

    def _write(self, spelling: str) -> None:
        if spelling != self.field:
            self._overwritten.add(self.field)
            self.field = spelling


def _explaining(workshop: Workshop, model: ICEM, question: Question) -> Callable[[Progress], Verdict]:
    given = {
        model.task.input: question.text,
        "rule": question.rule,
        "concepts": dict(question.concepts) or None,
    }
    return lambda _: workshop.chain(model).invoke(given)
