"""Reads texts: their concept scores, their concept embeddings, and whether they are on topic."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array, logit, sigmoid
from icem_guard.errors import ICEMError
from icem_guard.logic.calibration import rescale
from icem_guard.logic.parts import Parts
from icem_guard.reading.annotators import Annotator
from icem_guard.reading.networks import Networks

DECIMALS = 4


class Reading(NamedTuple):
    scores: Array  # (text, concept), calibrated
    pairs: Array  # (text, concept, embedding); empty for a model with no network
    on_topic: Array  # (text,)


def is_on_topic(parts: Parts, vectors: Array, counts: Sequence[int]) -> Array:
    """A text is on topic if any of its windows is."""
    # einsum, unlike @, wakes no BLAS threads to compete with the encoder's.
    margins = np.einsum("wd,d->w", vectors, parts.weights["topic.weights"]) + parts.weights["topic.bias"]
    return np.asarray(np.maximum.reduceat(margins, np.cumsum(counts) - counts) >= 0)


class Reader:
    def __init__(self, parts: Parts, networks: Networks | None, annotator: Annotator | None) -> None:
        self._parts, self.networks, self.annotator = parts, networks, annotator

    def read(self, texts: Sequence[str]) -> Reading:
        if self.networks is None:
            return Reading(self.scores(texts), np.zeros((len(texts), 0)), np.ones(len(texts), dtype=bool))
        encoder = self.networks.encoder
        windows = encoder.windows(texts)
        vectors, counts = encoder.embed(windows.tokens), windows.counts
        pairs, logits = self.networks.concepts(vectors)
        if len(counts) < len(vectors):
            starts = np.cumsum(counts) - counts
            pairs = np.add.reduceat(pairs, starts) / np.array(counts, dtype=np.float32)[:, None, None]
            logits = np.maximum.reduceat(logits, starts)
        scores = self.scores(texts) if self.annotator else self._calibrated(logits)
        return Reading(scores, pairs, is_on_topic(self._parts, vectors, counts))

    def scores(self, texts: Sequence[str]) -> Array:
        if self.annotator is None:
            return self.read(texts).scores
        statements = [concept.statement for concept in self._parts.task.concepts.values()]
        answers = self.annotator.score([(text, statements) for text in texts])
        for answer in answers:
            if isinstance(answer, ICEMError):
                raise answer
        return self._calibrated(logit(np.array(answers)))

    def head_outputs(self, reading: Reading) -> list[Sequence[Array]]:
        """For each text, what the head makes of it."""
        if self.networks is None:
            return [()] * len(reading.scores)
        return list(zip(*self.networks.head(reading.pairs, reading.scores.astype(np.float32)), strict=True))

    def _calibrated(self, logits: Array) -> Array:
        # Rounded here, so that the scores which decide are the very ones shown.
        return sigmoid(rescale(logits, self._parts.manifest.concepts)).round(DECIMALS)
