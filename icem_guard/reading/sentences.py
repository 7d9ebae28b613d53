"""Divides what a person would see of a text into sentences."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import regex
from sentencex import get_sentence_boundaries

from icem_guard.logic.results import Span
from icem_guard.reading.cleaning import calmed, visible
from icem_guard.reading.excerpts import Excerpt

_STOP = regex.compile(
    r"[。｡]++|(?<=[\p{Han}\p{Hiragana}\p{Katakana}])[!?]++"
    r"|[\p{Sentence_Terminal}…]++[\"'”’)\]]*+(*SKIP)(?=\s)"
)
_PARAGRAPH = regex.compile(r"[^\n]++(?:\n[^\n]++)*+")
_LINE = regex.compile(r"[^\n]++")
_WORD = regex.compile(r"\S++")
_ENCLOSING = regex.compile(r"[\"“”„«»‘’'`()\[\]{}<>]")
_CONTEXT = 40
_ABBREVIATIONS_IN_A_SENTENCE = 3


class Sentence(NamedTuple):
    excerpt: Excerpt
    quoted: bool
    hidden: bool = False  # from a person, as in an HTML comment

    @property
    def text(self) -> str:
        return calmed(self.excerpt.text).replace("\n", " ")

    @property
    def span(self) -> Span:
        """In the text as it was given."""
        return self.excerpt.source()

    def parts(self) -> list["Sentence"]:
        """What may be a whole sentence though the splitter joined it to more: "… and so on etc.", or a line.

        Reading these too means that nothing which follows them can hide what they say.
        """
        text = self.excerpt.text
        spans = [(0, stop.end()) for stop in _STOP.finditer(text) if stop.end() < len(text)]
        if "\n" in text:
            ends = [end for _, end in spans] + [len(text)]
            lines = (line.span() for end in ends for line in _LINE.finditer(text, 0, end))
            spans = list(dict.fromkeys([*spans, *lines]))
        return [self._replace(excerpt=self.excerpt.cut(*span)) for span in spans]


def split_sentences(text: str) -> list[Sentence]:
    """At least one, for any text that is not blank."""
    seen, quotations, shown = visible(text)
    excerpts = (
        (seen.cut(paragraph.start() + start, paragraph.start() + end).stripped(), paragraph.start() >= shown)
        for paragraph in _PARAGRAPH.finditer(seen.text)
        for start, end in _sentence_spans(paragraph[0])
    )
    quoted = np.zeros(len(text), dtype=bool)
    for start, end in quotations:
        quoted[start:end] = True
    return [
        Sentence(excerpt, bool(quoted[excerpt.origins[0, 0]]), hidden)
        for excerpt, hidden in excerpts
        if excerpt.text
    ]


def _sentence_spans(paragraph: str) -> Iterator[Span]:
    start, passed_over = 0, 0
    for stop in _STOP.finditer(paragraph):
        if passed_over == _ABBREVIATIONS_IN_A_SENTENCE or _ends_sentence(paragraph, start, stop):
            yield start, stop.end()
            start, passed_over = stop.end(), 0
        else:
            passed_over += 1
    yield start, len(paragraph)


def _ends_sentence(paragraph: str, start: int, stop: regex.Match[str]) -> bool:
    """The splitter sees one stop at a time, in one letter case, and with no brackets or quotation marks.

    Otherwise it would keep a whole quotation together, and judge by capitals that people do not type.
    """
    if stop[0] != ".":
        return True
    sides = (
        paragraph[max(start, stop.start() - _CONTEXT) : stop.end()],
        paragraph[stop.end() : stop.end() + _CONTEXT],
    )
    before, after = (_WORD.findall(_ENCLOSING.sub("", side)) for side in sides)
    nearby = " ".join(word.capitalize() for word in [*before[-2:], *after[:1]])
    ends = [boundary["end_index"] for boundary in get_sentence_boundaries("en", nearby)]
    return not after or len(nearby) - len(after[0].capitalize()) in ends
