"""A statement's examples correct its annotator, on the texts that are like them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.devices import in_batches
from icem_guard.compute.hub import fetch
from icem_guard.logic.parts import EncoderSpec
from icem_guard.reading.encoders import PINNED_ENCODER, load_encoder
from icem_guard.reading.encoders.base import Encoder

_WINDOW = 128
# In log-odds: how far an example is put on its own side, and how near two scores are that err alike.
_MARGIN, _LIKE_SCORES = 3.0, 2.0
# Of a correction: the part that goes to any text with a like score, and the part kept for near copies.
_SHARED, _OWN = 0.1, 0.3
_WORDING_WEIGHT = 10.0
# It bounds what two examples that contradict each other can do to the rest.
_HEAVIEST_EXAMPLE = 25.0
_SWEEPS = 50


class _Seen(NamedTuple):
    meanings: Array  # (text, width), each of length one
    wording: Array  # how near each text's nearest token is to one of the statement's
    logits: Array  # the annotator's


def load_comparer(device: str) -> Encoder:
    source = fetch(PINNED_ENCODER)
    spec = EncoderSpec(kind="sentence", id=source.id, revision=source.revision, window=_WINDOW)
    return load_encoder(spec, {}, device)


class Correction:
    """The least change to the annotator's log-odds that puts each example on its side, with a margin.

    It is a support vector machine that starts from the annotator, so an example that is plainly right
    already weighs nothing, and a text that is like no example keeps its score.
    """

    def __init__(
        self, encoder: Encoder, statement: str, texts: Sequence[str], logits: Array, truths: Array
    ) -> None:
        self._encoder = encoder
        self._statement = self._states([statement])[0]
        self._examples = seen = self._seen(texts, logits)
        # With one kind alone, nothing shows where a correction should end, so it stays close.
        self._contrasts = bool(truths.any() and not truths.all())
        wording_tells = self._contrasts and seen.wording[truths].mean() > seen.wording[~truths].mean()
        self._wording_weight = _WORDING_WEIGHT * wording_tells
        self._weights = _least_weights(self._likeness(seen), self._start(seen), np.where(truths, 1, -1))

    def __call__(self, texts: Sequence[str], logits: Array) -> Array:
        seen = self._seen(texts, logits)
        return np.asarray(self._start(seen) + self._likeness(seen) @ self._weights)

    def _start(self, seen: _Seen) -> Array:
        return np.asarray(seen.logits + self._wording_weight * (seen.wording - self._examples.wording.mean()))

    def _likeness(self, seen: _Seen) -> Array:
        """(text, example)"""
        near = np.maximum(seen.meanings @ self._examples.meanings.T, 0)
        alike = np.exp(-(((seen.logits[:, None] - self._examples.logits) / _LIKE_SCORES) ** 2) / 2)
        wide = near * (1 + alike) / 2 + _SHARED * alike if self._contrasts else near**2 * (1 + alike) / 2
        return np.asarray(wide + _OWN * near**8)

    def _seen(self, texts: Sequence[str], logits: Array) -> _Seen:
        states = self._states(texts)
        words = _unit(self._statement[1:-1])
        meanings = _unit(np.stack([each.mean(axis=0) for each in states]))
        wording = [(_unit(each[1:-1]) @ words.T).max(initial=0) for each in states]
        return _Seen(meanings, np.array(wording), logits)

    def _states(self, texts: Sequence[str]) -> list[Array]:
        def run(batch: Sequence[list[int]]) -> list[Array]:
            _, states, mask = self._encoder.run_tokens(batch)
            return [each[real > 0] for each, real in zip(states, mask, strict=True)]

        tokens, counts = self._encoder.windows(texts)
        windows = iter(in_batches(run, tokens, list(map(len, tokens)), self._encoder.device))
        return [np.concatenate([next(windows) for _ in range(count)]) for count in counts]


def _least_weights(likeness: Array, start: Array, sides: Array) -> Array:
    """By coordinate descent on the machine's dual problem."""
    weights = np.zeros(len(sides))
    for _ in range(_SWEEPS):
        for at, side in enumerate(sides):
            short = _MARGIN - side * (start[at] + likeness[at] @ weights)
            weights[at] = side * np.clip(side * weights[at] + short / likeness[at, at], 0, _HEAVIEST_EXAMPLE)
    return weights


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
