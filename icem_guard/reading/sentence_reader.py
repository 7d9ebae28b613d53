"""How a list model reads: a concept is as true of a text as of its truest sentence."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.devices import in_batches
from icem_guard.logic.parts import Parts
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import Span
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.nn.attention import attend
from icem_guard.reading.annotators import Annotator
from icem_guard.reading.cutting import Cut, Cutter, Passage
from icem_guard.reading.encoders.base import Encoder
from icem_guard.reading.passages import clause_spans
from icem_guard.reading.pooling import highest_window, mean_window
from icem_guard.reading.reader import Reader
from icem_guard.reading.subjects import on_topic

# A neighbouring clause joins the evidence if it has this much of the best one's part in the score.
_SHARE_TO_JOIN = 0.5
_LONGEST_EVIDENCE = 200


class Encoded(NamedTuple):
    """What one pass gives, for each window of some texts."""

    cut: Cut
    vectors: Array
    logits: Array  # (window, concept)
    token_parts: Sequence[Array]  # (token, concept)


class SentenceReader(Reader):
    encoder: Encoder

    def __init__(self, parts: Parts, annotator: Annotator | None, encoder: Encoder) -> None:
        super().__init__(parts, annotator, encoder)
        self.cutter = Cutter(encoder.windows, parts.manifest.english_only)
        self._layer = parts.group("attention")

    def read(self, texts: Sequence[str]) -> Reading:
        scores = self.scores(texts) if self.annotator else None
        return reading_of(self._parts, self.encode(texts), scores)

    def read_with_evidence(self, texts: Sequence[str]) -> tuple[Reading, list[dict[str, Span]]]:
        if self.annotator:
            return super().read_with_evidence(texts)
        encoded = self.encode(texts)
        reading, edges = (
            reading_of(self._parts, encoded),
            pairwise([0, *accumulate(encoded.cut.windows.counts)]),
        )
        return reading, [
            self._spans(encoded, *edge, scores) for edge, scores in zip(edges, reading.scores, strict=True)
        ]

    def encode(self, texts: Sequence[str]) -> Encoded:
        cut = self.cutter(texts)
        # Signatures and quoted threads repeat themselves.
        distinct = list(dict.fromkeys(map(tuple, cut.windows.tokens)))
        outcomes = in_batches(self._run, distinct, list(map(len, distinct)), self.encoder.device)
        by_tokens = dict(zip(distinct, outcomes, strict=True))
        vectors, logits, token_parts = zip(
            *(by_tokens[tuple(each)] for each in cut.windows.tokens), strict=True
        )
        return Encoded(cut, np.stack(vectors), np.stack(logits), token_parts)

    def _evidence(self, texts: Sequence[str], found: Array) -> list[dict[str, Span]]:
        return super()._evidence(texts, found) if self.annotator else self.read_with_evidence(texts)[1]

    def _run(self, batch: Sequence[Sequence[int]]) -> list[tuple[Array, Array, Array]]:
        vectors, states, mask = self.encoder.run_tokens([list(tokens) for tokens in batch])
        return list(zip(vectors, *attend(self._layer, states, mask.astype(np.float32)), strict=True))

    def _spans(self, encoded: Encoded, first: int, last: int, scores: Array) -> dict[str, Span]:
        truest, opening = first + encoded.logits[first:last].argmax(axis=0), len(self.encoder.windows.opening)
        return {
            name: _telling_clauses(
                encoded.cut.passages[window], encoded.token_parts[window][opening:, column]
            )
            for column, (name, window) in enumerate(zip(self._parts.task.concepts, truest, strict=True))
            if scores[column] > TRUE_ABOVE
        }


def reading_of(parts: Parts, encoded: Encoded, annotated: Array | None = None) -> Reading:
    counts, black_box = encoded.cut.windows.counts, parts.group("black_box")
    scores = (
        parts.manifest.concepts.scores(highest_window(encoded.logits, counts))
        if annotated is None
        else annotated
    )
    reading = Reading.of(
        scores,
        on_topic=on_topic(parts, encoded.vectors, encoded.cut.windows, scores),
        legible=encoded.cut.legible,
    )
    if not black_box:
        return reading
    votes = (
        np.einsum("td,ld->tl", mean_window(encoded.vectors, counts), black_box["weights"]) + black_box["bias"]
    )
    return reading._replace(black_box=votes.argmax(axis=1))


def _telling_clauses(passage: Passage, token_parts: Array) -> Span:
    """The clause whose tokens add most to the score, with any neighbour that adds nearly as much."""
    sentence, encoding, (first, last) = passage
    starts = np.array([start for start, _ in encoding.offsets[first:last]])
    if not len(starts):
        return sentence.span
    # An LLM encoder gives one vector for the sentence, and then every token counts alike.
    parts = token_parts[: len(starts)] if len(token_parts) >= len(starts) else np.ones(len(starts))
    clauses = clause_spans(sentence.text)
    owners = np.searchsorted([start for start, _ in clauses[1:]], starts, side="right")
    added = np.bincount(owners, np.maximum(parts, 0), len(clauses))
    best = int(added.argmax())
    near = [
        at
        for at in (best - 1, best + 1)
        if 0 <= at < len(clauses) and added[at] > _SHARE_TO_JOIN * added[best]
    ]
    start, end = clauses[min([best, *near])][0], clauses[max([best, *near])][1]
    return sentence.excerpt.source(*((start, end) if end - start <= _LONGEST_EVIDENCE else clauses[best]))
