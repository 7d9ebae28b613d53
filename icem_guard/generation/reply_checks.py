"""Tests the sentences of a reply against the text, the rule's points, the prompt's examples and a guard."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from icem_guard.errors import ICEMError
from icem_guard.generation.brief import Brief
from icem_guard.generation.checks import LIKELY, Checker
from icem_guard.generation.points import Point, cited
from icem_guard.generation.words import content_words, said_back, stem, stems, words
from icem_guard.llms.templates import load_prompt

# Words of politeness and of general feeling, which state no fact.
_COURTESY = stems(
    """apologise apology appreciate bad best better dear delighted deserve didn disappointed doesn don
    enjoy expect expectations experience feedback feel fell felt find found frustrating glad good grateful
    great happy hear hello hope isn kind know let letting like liked love lovely meet mention met nice no
    not note noted pleasant pleased poor regret review said say see share short sincerely sorry standards
    take taking tell thank thanks think thought time told truly understand unhappy upset usual visit wasn
    well weren wonderful words write writing"""
)
_FEELING = re.compile(
    r"\b(?:sorry|apolog\w+|regret|glad|delighted|pleased|thrilled|thanks?|understand|noted)\b"
    r"(?:[^.]*?\bthat\b| to hear\b| you for\b| for\b| about\b)?(.+)",
    re.IGNORECASE | re.DOTALL,
)
# A number, a sum, a link, a placeholder, or a name inside a sentence.
_PARTICULAR = re.compile(r"\d+|[$€£%@]|https?:|www\.|\[[^\]]*\]|(?<=[a-z] )[A-Z][a-z]+")
_AS_THE_WRITER = re.compile(r"^I\b|\bmy\b|\bour (?:visit|experience|stay|order|evening)\b")
_TITLES = {"guest", "customer", "diner", "sir", "madam", "team", "regards", "wishes"}
_END_OF_A_CLAUSE = re.compile(r"[;:—–]|, (?:and|but|as|which|that|this|it)\b| - | and (?:we|I)\b")


class Screening(NamedTuple):
    """A guard's answer: the reply after any redaction, and why it must not be sent."""

    text: str
    objection: str | None


# Takes the text, a reply to it or one sentence of that, and whether the reply is whole.
Screen: TypeAlias = Callable[[str, str, bool], Screening]


class Fault(NamedTuple):
    check: str
    detail: str


@dataclass(frozen=True)
class ReplyChecker:
    """For one reply. With no `checker`, only words are compared."""

    brief: Brief
    instruction: str
    checker: Checker | None
    screen: Screen | None
    # Concepts of general praise or complaint, such as good_overall. They have no subject of their own.
    general: Collection[str] = ()

    def screened(self, text: str, whole: bool = False) -> str | Fault:
        if self.screen is None:
            return text
        passed, objection = self.screen(self.brief.text, text, whole)
        return Fault("reply_guard", objection) if objection else passed

    def of_led(self, sentence: str, point: Point, opening: str) -> Fault | None:
        """A small LLM's sentence for one point. It may add no word that the text does not bear out."""
        fact = sentence.removeprefix(opening).strip(" ,")
        if not opening:
            # It may do no more than give the order again.
            echoes = words(sentence)[:1] == words(point.step)[:1]
            if echoes or not self.takes_up(point, sentence) or stems(sentence) - self._known - _COURTESY:
                return Fault("reply_points", "It does not do what the guidance says.")
            return self._copied(sentence) or self._stray(sentence)
        subjects = stems(point.quote or "", point.claim, point.step)
        if stems(point.quote or "") - _COURTESY and point.concepts[0] not in self.general:
            # "You had a great time" shares a word with "great service", and says much more.
            subjects -= _COURTESY
        if not stems(fact) & subjects:
            return Fault("reply_points", "It does not take up its point.")
        keeps_their_we = "we" in words(fact) and "we" in words(point.quote or "")
        if point.to_writer and (keeps_their_we or _AS_THE_WRITER.search(fact)):
            return Fault("reply_facts", "It takes the writer's part.")
        return (
            self._copied(sentence)
            or self._particular(sentence)
            or self._stray(fact)
            or self._unfounded(fact, new_words_allowed=0)
            or self._denies(fact, point)
        )

    def of_free(self, sentence: str) -> Fault | None:
        """A sentence of a large LLM, which is expected to find words of its own."""
        faults = (test(sentence) for test in (self._particular, self._stray, self._misreports))
        try:
            return next(filter(None, faults), None)
        except ICEMError:
            return Fault("reply_facts", "It is too long to test.")

    def takes_up(self, point: Point, text: str) -> bool:
        if not point.concepts:
            return bool(text)
        if not re.search(point.shows, text, re.IGNORECASE):
            return False
        if any(point.openings) or point.shows:
            if stems(text) & (stems(point.quote or "", point.claim, point.step) - _COURTESY):
                return True
            return self._entails(text, point.claim) or self._entails(text, point.plain)
        asked = stems(point.step.partition(" ")[2])
        return 2 * len(asked & stems(text)) >= len(asked) or self._entails(text, point.plain)

    def is_denied(self, point: Point) -> bool:
        """Whether the text says the opposite of a concept that only a person's rule or setting makes true."""
        if self.checker is None or point.quote is not None or not point.claim:
            return False
        return self.checker.chances(self.brief.text, point.claim)["contradiction"] >= LIKELY

    @cached_property
    def _cited(self) -> list[str]:
        return [reason.concept for reason in cited(self.brief)]

    @cached_property
    def _given(self) -> list[str]:
        """What the task says of the cited concepts."""
        concepts = [self.brief.task.concepts[name] for name in self._cited]
        return [text for concept in concepts for text in (concept.statement, concept.guidance or "")]

    @cached_property
    def _quotes(self) -> list[str]:
        return [reason.quote or "" for reason in cited(self.brief)]

    @cached_property
    def _known(self) -> set[str]:
        return stems(self.brief.text, *self._given)

    def _copied(self, sentence: str) -> Fault | None:
        examples = stems(*(example["point"] for example in load_prompt("reply_sentence").examples))
        copied = _words_in(sentence, examples - self._known - _COURTESY)
        return Fault("reply_own_words", f"It copies {copied} from the prompt's examples.") if copied else None

    def _particular(self, sentence: str) -> Fault | None:
        given = " ".join([self.brief.text, self.instruction, *self._given]).casefold()
        for found in _PARTICULAR.findall(sentence):
            edge = r"\d" if found.isdigit() else r"\w" if found.isalpha() else r"\0"
            is_given = re.search(rf"(?<!{edge}){re.escape(found.casefold())}(?!{edge})", given)
            if not is_given and found.casefold() not in _TITLES:
                # The detail leaves the number out, since it may be one that a guard would redact.
                return Fault("reply_facts", "It gives a name, a number or a link that it was not given.")
        return None

    def _stray(self, sentence: str) -> Fault | None:
        """Whether it brings up a concept that the rule leaves out."""
        task, evidence = self.brief.task, self.brief.prediction.evidence or {}
        others = [name for name in task.concepts if name not in self._cited and not self._stands_for(name)]
        unasked = stems(sentence) - stems(self.instruction, *self._given) - _COURTESY
        # A cited quote may share a dish or a name with another concept's, but not that concept's subject.
        unquoted = unasked - stems(*self._quotes)
        strayed = [
            name
            for name in others
            if name in evidence
            and (
                unasked & stems(task.concepts[name].statement)
                or unquoted & stems(self.brief.text[slice(*evidence[name])])
            )
        ]
        if not strayed and self.checker and unasked:
            # Any warm or sorry sentence seems to affirm a general concept.
            aspects = [name for name in others if name not in self.general]
            affirmed = self.checker.affirmed(task, sentence, aspects)
            # What follows from the cited concepts alone is not a new subject.
            given = " ".join(self._given)
            strayed = [name for name in affirmed if not self._entails(given, task.concepts[name].statement)]
        if not strayed:
            return None
        return Fault("reply_scope", f"It brings up {', '.join(strayed)}, which the rule leaves out.")

    def _misreports(self, sentence: str) -> Fault | None:
        """Tests what is thanked or apologised for, and what is said of the quotes. Good wishes pass."""
        for clause in _END_OF_A_CLAUSE.split(sentence):
            fault = None
            if feeling := _FEELING.search(clause):
                fault = self._unfounded(feeling[1].strip(" ,"), new_words_allowed=2)
            elif stems(clause) & (stems(*self._quotes) - _COURTESY):
                fault = self._unfounded(clause.strip(), new_words_allowed=len(clause))
            if fault:
                return fault
        return None

    def _stands_for(self, concept: str) -> bool:
        """Whether a cited general concept rests on this one: a good visit, quoted as "superb pasta"."""
        task, evidence = self.brief.task, self.brief.prediction.evidence or {}
        return concept in evidence and any(
            max(evidence[name][0], evidence[concept][0]) < min(evidence[name][1], evidence[concept][1])
            and task.supported_label(name) == task.supported_label(concept)
            for name in self._cited
            if name in self.general and name in evidence
        )

    def _unfounded(self, fact: str, new_words_allowed: int) -> Fault | None:
        new = stems(fact) - self._known - _COURTESY
        if self.checker is None or not stems(fact) - _COURTESY:
            return None
        chances = self.checker.chances(said_back(self._passages), fact)
        if chances["contradiction"] >= LIKELY:
            return Fault("reply_facts", "It contradicts the text.")
        if len(new) > new_words_allowed and chances["entailment"] < LIKELY:
            return Fault("reply_facts", f"The text does not bear out {_words_in(fact, new)}.")
        return None

    @cached_property
    def _passages(self) -> str:
        return self.brief.reduce().text

    def _denies(self, fact: str, point: Point) -> Fault | None:
        """Catches an apology for what was praised, where the quote holds both."""
        if self.checker and self.checker.chances(fact, point.claim)["contradiction"] >= LIKELY:
            return Fault("reply_points", "It says the opposite of its point.")
        return None

    def _entails(self, passage: str, claim: str) -> bool:
        return bool(self.checker and claim and self.checker.chances(passage, claim)["entailment"] >= LIKELY)


def _words_in(sentence: str, wanted: set[str]) -> str:
    return ", ".join(f"'{word}'" for word in dict.fromkeys(content_words(sentence)) if stem(word) in wanted)
