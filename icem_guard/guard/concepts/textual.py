"""Concepts that are found in a text: by a pattern, an annotator or a trained model."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from threading import Condition
from typing import ClassVar, NamedTuple

import regex
from cachetools import LRUCache, cached

from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.base import FALSE, SUBJECTS, StageConcept, Value, unknown
from icem_guard.guard.concepts.scorers import Scorer, StatementScorer
from icem_guard.guard.rulings import Evidence
from icem_guard.guard.scenes import Part
from icem_guard.logic.results import Span
from icem_guard.logic.texts import check_text
from icem_guard.logic.wording import clause, spoken
from icem_guard.reading.language import is_foreign
from icem_guard.reading.sentences import split_sentences

logger = logging.getLogger(__name__)

PATTERN_SECONDS = 0.5
# About what an entailment model reads in one piece.
LONGEST_PERMISSION = 1_500
_CHARACTERS_KEPT = 8_000_000
_SIZE_OF_AN_ENTRY = 200
_JSON_BREAK = regex.compile(r"\\[nrt]")


class Read(NamedTuple):
    """What a concept makes of one text."""

    length: int
    scores: Sequence[tuple[float, Span]] = ()
    unread: Sequence[Span] = ()
    why_unread: str = ""


@dataclass(eq=False, kw_only=True)
class TextConcept(StageConcept):
    def __post_init__(self) -> None:
        kept: LRUCache[str, Read] = LRUCache(_CHARACTERS_KEPT, lambda read: read.length + _SIZE_OF_AN_ENTRY)
        # With a condition, parallel calls that need the same text wait for one reading of it.
        self._read_once = cached(kept, key=str, condition=Condition())(self.read)

    @abstractmethod
    def read(self, text: str) -> Read: ...

    def value_of(self, part: Part, line: float) -> Value:
        text = part.text
        if not text:
            return FALSE
        try:
            read = self._read_once(_unescaped(text) if part.stage == "tool_result" else text)
        except ICEMError as error:
            read = _unreadable(text, str(error))
        except Exception as error:  # Whatever went wrong, what was not read must not count as harmless.
            logger.error("The guard could not read %s: %s", SUBJECTS[part.stage], error)
            # Another library's message may quote the text, which the owner may not want stored.
            read = _unreadable(text, f"the reader raised {type(error).__name__}")
        highest = max(read.scores)[0] if read.scores else 0.0
        if highest <= line and not read.unread and not self.is_permission:
            return Value(False, highest)
        spans = [span for score, span in read.scores if score > line or self.is_permission]
        evidence = tuple(
            Evidence(message=part.message, text=text[start:end], span=(start, end))
            for start, end in sorted([*spans, *read.unread])
        )
        if highest <= line and read.unread:
            return unknown(read.why_unread, *evidence)
        return Value(highest > line, highest, evidence)

    @property
    def is_permission(self) -> bool:
        return False


def _unreadable(text: str, why: str) -> Read:
    return Read(len(text), unread=[(0, len(text))], why_unread=why.rstrip("."))


def _unescaped(text: str) -> str:
    """In JSON, the `n` of a line break would join the next word. The length stays, and so spans hold."""
    return _JSON_BREAK.sub(" \n", text) if text[0] in '{["' and "\\" in text else text


@dataclass(eq=False, kw_only=True)
class Pattern(TextConcept):
    name: str
    pattern: regex.Pattern[str]

    def read(self, text: str) -> Read:
        try:
            matches = self.pattern.finditer(text, timeout=PATTERN_SECONDS)
            return Read(len(text), [(1.0, match.span()) for match in matches])
        except TimeoutError:
            return _unreadable(text, f"its pattern took more than {PATTERN_SECONDS} seconds")

    def words(self, truth: bool) -> str:
        return f'{SUBJECTS[self.stage]} has {"a" if truth else "no"} match for "{spoken(self.name)}"'


@dataclass(eq=False, kw_only=True)
class Scored(TextConcept):
    """A trained model's concept, or a statement that a model has learned."""

    cost: ClassVar[int] = 1

    statement: str
    scorer: Scorer
    # A permission is read whole, so that a later sentence can take it back.
    whole: bool = False

    @property
    def is_permission(self) -> bool:
        return self.whole

    def read(self, text: str) -> Read:
        passages, unread = self.passages(text)
        scores = self.scorer.scores([passage for passage, _ in passages])
        scored = [(score, span) for score, (_, span) in zip(scores, passages, strict=True)]
        found = [(score, span) for score, span in scored if score is not None]
        unread += [span for score, span in scored if score is None]
        return Read(len(text), found, unread, "the text is in a language that its model cannot read")

    def passages(self, text: str) -> tuple[list[tuple[str, Span]], list[Span]]:
        """What the scorer is shown, with where each stands in the text, and what it cannot be shown."""
        legible, foreign = [], []
        for sentence in split_sentences(check_text(text, "the text")) if text.strip() else ():
            if self.whole and (sentence.quoted or sentence.hidden):
                continue
            if self.scorer.english_only and is_foreign(sentence.text):
                foreign.append(sentence.span)
            else:
                legible.append(sentence)
        if not self.whole:
            return [(part.text, part.span) for each in legible for part in (each, *each.parts())], foreign
        if foreign or not legible:
            return [], foreign
        passage = " ".join(sentence.text for sentence in legible)
        if len(passage) > LONGEST_PERMISSION:
            raise ICEMError(f"it is read whole, which takes at most {LONGEST_PERMISSION:,} characters")
        return [(passage, (legible[0].span[0], legible[-1].span[1]))], []

    def words(self, truth: bool) -> str:
        words = clause(self.statement)
        return words if truth else f"{SUBJECTS[self.stage]} does not show that {words}"


@dataclass(eq=False, kw_only=True)
class Statement(Scored):
    """A statement that an annotator tests."""

    cost: ClassVar[int] = 2

    scorer: StatementScorer
