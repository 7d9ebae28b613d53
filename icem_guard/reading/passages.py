"""Cuts texts into the passages that a model reads. A sentence that is read alone cannot be hidden."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from tokenizers import Encoding

from icem_guard.compute.arrays import Array
from icem_guard.logic.results import Span
from icem_guard.reading.encoders.windows import Windower, Windows
from icem_guard.reading.excerpts import Excerpt
from icem_guard.reading.language import is_foreign
from icem_guard.reading.sentences import Sentence, split_sentences
from icem_guard.reading.spans import clause_spans, window_ranges

_UNKNOWN_TOKENS = ("[UNK]", "<unk>")

_Encoded: TypeAlias = tuple[Sentence, Encoding]


class Passage(NamedTuple):
    sentence: Sentence
    encoding: Encoding
    tokens: Span  # of the encoding: all of them, unless the sentence is longer than a window


class Cut(NamedTuple):
    windows: Windows
    passages: list[Passage]  # one for each window
    legible: Array  # for each text, the share of its sentences that can be read


class Cutter:
    def __init__(self, windower: Windower, english_only: bool = False) -> None:
        self.windower, self._english_only = windower, english_only
        self._unknown = {windower.tokenizer.token_to_id(token) for token in _UNKNOWN_TOKENS}

    def __call__(self, texts: Sequence[str]) -> Cut:
        passages, counts, legible = [], [], []
        for text in texts:
            sentences = [(sentence, self._encode(sentence)) for sentence in split_sentences(text)]
            own = [passage for each in self._read_as(sentences) for passage in self._passages(*each)]
            passages += own
            counts.append(len(own))
            legible.append(sum(self._is_legible(*each) for each in sentences) / len(sentences))
        opening, closing = self.windower.opening, self.windower.closing
        tokens = [opening + encoding.ids[start:end] + closing for _, encoding, (start, end) in passages]
        return Cut(Windows(tokens, counts), passages, np.array(legible))

    def _read_as(self, sentences: list[_Encoded]) -> list[_Encoded]:
        if self.windower.in_context:
            return [(run, self._encode(run)) for run in map(_joined, self._runs(sentences))]
        parts = (part for sentence, _ in sentences for part in self._parts(sentence))
        return sentences + [(part, self._encode(part)) for part in parts]

    def _runs(self, sentences: list[_Encoded]) -> list[list[Sentence]]:
        """Those that fit a window together. Hidden text is no context for what a person sees."""
        runs: list[list[Sentence]] = []
        room = 0
        for sentence, encoding in sentences:
            if not runs or len(encoding) > room or sentence.hidden:
                runs.append([])
                room = self.windower.size
            runs[-1].append(sentence)
            room -= len(encoding)
        return runs

    def _parts(self, sentence: Sentence) -> list[Sentence]:
        clauses = clause_spans(sentence.excerpt.text) if self.windower.by_clause else []
        cut = [sentence._replace(excerpt=sentence.excerpt.cut(*span)) for span in clauses]
        return sentence.parts() + (cut if len(cut) > 1 else [])

    def _encode(self, sentence: Sentence) -> Encoding:
        return self.windower.tokenizer.encode(sentence.text, add_special_tokens=False)

    def _passages(self, sentence: Sentence, encoding: Encoding) -> Iterator[Passage]:
        for tokens in window_ranges("", encoding.offsets, self.windower.size):
            yield Passage(sentence, encoding, tokens)

    def _is_legible(self, sentence: Sentence, encoding: Encoding) -> bool:
        text = sentence.text
        if not self._unknown.isdisjoint(encoding.ids):
            spans = (
                span
                for token, span in zip(encoding.ids, encoding.offsets, strict=True)
                if token in self._unknown
            )
            if _letters("".join(text[start:end] for start, end in spans)) > _letters(text) / 2:
                return False
        return not (self._english_only and is_foreign(text))


def _joined(run: list[Sentence]) -> Sentence:
    lines = (piece for each in run for piece in (each.excerpt.standing_for((0, 1), "\n"), each.excerpt))
    return run[0]._replace(excerpt=Excerpt.joined(lines).cut(1))


def _letters(text: str) -> int:
    return sum(map(str.isalpha, text))
