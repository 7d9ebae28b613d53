"""Tests an explanation against its text and its rule."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from icem_guard.compute.hub import fetch
from icem_guard.compute.installation import require_full
from icem_guard.errors import ICEMError
from icem_guard.generation.brief import Brief
from icem_guard.generation.inferences import Inference, inferences, unreported
from icem_guard.generation.labels import conclusion_of
from icem_guard.generation.words import stems, words
from icem_guard.logic.names import find_name
from icem_guard.logic.results import Check
from icem_guard.logic.task import Task
from icem_guard.logic.wording import clause, percent, rule_in_words, spoken
from icem_guard.model import ICEM
from icem_guard.reading.annotators.entailment import EntailmentModel
from icem_guard.reading.passages import clause_spans

DEFAULT_CHECKER = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"

LIKELY = 0.5
_SURE = 0.9
_WORTH_A_LOOK = 0.3
_NEARLY_THE_SAME = 0.85
_FEWEST_WORDS = 5
_SILENCE = re.compile(r"(not|n't|never) (say|mention|state)|no mention|nothing about", re.IGNORECASE)
_ABOUT_THE_RULE = re.compile(
    r"(?:\b(?:as|by|under|per|according to) )?\b(?:the|this) rule\b"
    r"(?: (?:say|state|require|give)s(?: that)?)?"
    r"|(?:\b(?:gives?|gets?|hence) )?\bthe label\b(?: is\b)?",
    re.IGNORECASE,
)


def label_check(brief: Brief, written_label: str | None, explanation: str) -> Check:
    """Whether the LLM concluded the rule's label, in its label field and in its words."""
    concluded, denied = conclusion_of(explanation, brief.task)
    if written_label is not None:
        field = find_name(written_label, brief.task.labels) or conclusion_of(written_label, brief.task).label
        concluded = concluded or field if field == brief.label else written_label
    if brief.label in denied:
        concluded = f"that it is not {brief.label}"
    detail = f"The LLM concluded {concluded or 'no label'}."
    return Check(name="label", passed=concluded == brief.label, detail=detail)


def is_copy(explanation: str, originals: Iterable[str]) -> bool:
    own = words(explanation)
    for original in map(words, originals):
        run = SequenceMatcher(None, original, own, autojunk=False).find_longest_match().size
        if (
            run >= _NEARLY_THE_SAME * len(own)
            or SequenceMatcher(None, original, own).ratio() >= _NEARLY_THE_SAME
        ):
            return True
    return False


class Checker:
    def __init__(self, model: EntailmentModel, classifier: ICEM) -> None:
        if "contradiction" not in model.outcomes:
            raise ICEMError(f"'{model.spec.id}' cannot be the checker: it has no 'contradiction' class.")
        self._model, self._classifier = model, classifier

    def check(self, brief: Brief, explanation: str) -> list[Check]:
        rule = [str(brief.rule), rule_in_words(brief.task, brief.rule)] if brief.rule else []
        if len(explanation.split()) < _FEWEST_WORDS or is_copy(explanation, [brief.text, *rule]):
            detail = "It is too short, or a copy of the text or rule."
            return [Check(name="own_words", passed=False, detail=detail)]
        try:
            kinds = self._consistent, self._states_rule, self._no_invention, self._reasoned
            tests = [test(brief, explanation) for test in kinds]
        except ICEMError:
            tests = [Check(name="consistent", passed=False, detail="It is too long to test.")]
        return [Check(name="own_words", passed=True, detail="It is not a copy of the text or rule."), *tests]

    def chances(self, passage: str, claim: str) -> dict[str, float]:
        """Of entailment, of contradiction and of neither."""
        return dict(zip(self._model.outcomes, self._model.judge([(passage, claim)])[0].tolist(), strict=True))

    def affirmed(self, task: Task, passage: str, concepts: list[str]) -> list[str]:
        return self._judged(task, passage, self._may_affirm(passage, concepts), "entailment")

    def _consistent(self, brief: Brief, explanation: str) -> Check:
        chance = self._chances([(brief.text, explanation)], "contradiction")[0]
        detail = f"The chance that it contradicts the text is {percent(chance, 0)}."
        return Check(name="consistent", passed=chance < LIKELY, detail=detail)

    def _states_rule(self, brief: Brief, explanation: str) -> Check:
        needed = [reason.concept for reason in brief.quoted]
        claims = unreported(_claims(brief, explanation) or explanation)
        if missing := [name for name in needed if not self._bears_out(brief.task, claims, name)]:
            return Check(name="states_rule", passed=False, detail=f"It leaves out {', '.join(missing)}.")
        return Check(name="states_rule", passed=True, detail="It states the rule's true concepts.")

    def _no_invention(self, brief: Brief, explanation: str) -> Check:
        if invented := self._invented(brief, _claims(brief, explanation)):
            detail = f"It makes a claim about {', '.join(invented)} that the text does not."
        else:
            detail = "It claims nothing about a concept on which the text is silent."
        return Check(name="no_invention", passed=not invented, detail=detail)

    def _reasoned(self, brief: Brief, explanation: str) -> Check:
        for step in inferences(explanation):
            if step.is_circular or self.chances(step.conclusion, step.evidence)["entailment"] >= _SURE:
                return Check(name="reasoned", passed=False, detail="It gives a claim as its own reason.")
            if _runs_backwards(brief, step):
                return Check(name="reasoned", passed=False, detail="It gives a concept as the evidence.")
            if leaps := self._leaps(brief.task, step):
                detail = f"Its evidence does not lead to {', '.join(leaps)}."
                return Check(name="reasoned", passed=False, detail=detail)
        return Check(name="reasoned", passed=True, detail="No tautology or non sequitur was found.")

    def _leaps(self, task: Task, step: Inference) -> list[str]:
        """The concepts that are concluded, and that neither model finds in the evidence."""
        if _SILENCE.search(step.conclusion):
            return []
        drawn = [
            name
            for name, concept in task.concepts.items()
            if clause(concept.statement).casefold() in step.conclusion.casefold()
        ] or self.affirmed(task, step.conclusion, list(task.concepts))[:1]
        return [name for name in drawn if not self._bears_out(task, step.evidence, name)]

    def _bears_out(self, task: Task, passage: str, concept: str) -> bool:
        """Entailment is strict: "noisy" does not give "too noisy". If undecided, the classifier says."""
        chances = self.chances(passage, task.concepts[concept].statement)
        if max(chances["entailment"], chances["contradiction"]) >= LIKELY:
            return chances["entailment"] >= LIKELY
        return self._find_concepts(passage)[concept] >= LIKELY

    def _invented(self, brief: Brief, claims: str) -> list[str]:
        """Concepts that it affirms, or cited ones that it denies, where the text does neither."""
        absent = [name for name in brief.task.concepts if name not in (brief.prediction.evidence or {})]
        if not claims or not absent:
            return []
        affirmed = self._unfounded(brief, claims, self._may_affirm(claims, absent), "entailment")
        denied = self._unfounded(brief, claims, _may_deny(brief, claims, absent), "contradiction")
        return affirmed + denied

    def _may_affirm(self, claims: str, absent: list[str]) -> list[str]:
        # The classifier is quick, so it picks the few that are worth the entailment model's time.
        found = self._find_concepts(claims)
        return [name for name in absent if found[name] > _WORTH_A_LOOK]

    def _unfounded(self, brief: Brief, claims: str, concepts: list[str], outcome: str) -> list[str]:
        """The concepts with this outcome by the claims, and not by the text."""
        by_claims = self._judged(brief.task, claims, concepts, outcome)
        by_text = self._judged(brief.task, brief.text, by_claims, outcome)
        return [name for name in by_claims if name not in by_text]

    def _judged(self, task: Task, passage: str, concepts: list[str], outcome: str) -> list[str]:
        """The concepts whose statement the passage likely entails, or likely contradicts."""
        chances = self._chances([(passage, task.concepts[name].statement) for name in concepts], outcome)
        return [name for name, chance in zip(concepts, chances, strict=True) if chance >= LIKELY]

    def _find_concepts(self, passage: str) -> Mapping[str, float]:
        return self._classifier.predict(passage).concepts

    def _chances(self, pairs: Sequence[tuple[str, str]], outcome: str) -> list[float]:
        return list(self._model.judge(pairs)[:, self._model.outcomes.index(outcome)].tolist())


@lru_cache(maxsize=2)
def load_entailment(name: str, device: str) -> EntailmentModel:
    require_full("Checking what an LLM writes")
    return EntailmentModel(fetch(name), device)


def _claims(brief: Brief, explanation: str) -> str:
    """The explanation without its words about the rule and its reports of silence, which claim nothing."""
    clauses = [explanation[start:end] for start, end in clause_spans(explanation)]
    labels = stems(*map(spoken, brief.task.labels))
    stripped = [_ABOUT_THE_RULE.sub("", part).strip() for part in clauses if not _SILENCE.search(part)]
    kept = [part for part in stripped if part in clauses or stems(part) - labels]
    return explanation if kept == clauses else ", ".join(kept)


def _runs_backwards(brief: Brief, step: Inference) -> bool:
    """As in "the food was bad, so the soup was cold". Only the label may be drawn from a concept."""
    to_label = _ABOUT_THE_RULE.search(step.conclusion) or conclusion_of(step.conclusion, brief.task).label
    return not to_label and any(stems(step.evidence) == stems(brief.claim(one)) for one in brief.quoted)


def _may_deny(brief: Brief, claims: str, absent: list[str]) -> list[str]:
    """The rule's concepts whose absence means only silence."""
    cited = [reason.concept for reason in brief.reasons]
    silent = [name for name in cited if name in absent and not brief.task.concepts[name].when_false]
    # An entailment model often calls an unrelated statement a contradiction.
    return [name for name in silent if not brief.quoted or _touches_on(claims, name)]


def _touches_on(claims: str, concept: str) -> bool:
    """Whether the longest word of the concept's name appears, in any form: `noisy` for `bad_noise`."""
    stem = max(spoken(concept).casefold().split()[::-1], key=len)[:4]
    return any(word.startswith(stem) for word in words(claims))
