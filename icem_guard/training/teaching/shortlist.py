"""A cheap model that says which pairs of a text and a statement are worth the teacher's time."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from icem_guard.compute.arrays import Array, fit_logistic, sigmoid

_WORD_DIRECTIONS = 256
_RIDGE = 1.0
# How much an unanswered cell, at its last guess, counts beside an answered one.
_GUESS_WEIGHT = 0.05
# Of the statement's likeness in meaning and in spelling, the concept's own regression, and a constant.
_PRIOR = (0.8, 0.4, 5.0, -3.5)


class Guesser:
    def __init__(self, texts: Sequence[str], statements: Sequence[str], vectors: Array) -> None:
        """`vectors` has a row for each text, then one for each statement."""
        spellings = TfidfVectorizer(
            analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True, max_features=50_000
        )
        words = spellings.fit_transform([*texts, *statements])
        own, stated = _unit(vectors[: len(texts)]), _unit(vectors[len(texts) :])
        alike = own @ stated.T, (words[: len(texts)] @ words[len(texts) :].T).toarray()
        self._likeness = [(each - each.mean(axis=0)) / (each.std(axis=0) + 1e-6) for each in alike]
        loadings, sizes, _ = randomized_svd(words[: len(texts)], _WORD_DIRECTIONS, random_state=0)
        self._features = np.column_stack([own, loadings * sizes, np.ones(len(texts))]).astype(np.float32)

    def guess(self, answers: Array, earlier: Array | None = None) -> Array:
        """A chance for each (text, concept). That of an answered cell is made without its answer."""
        known = ~np.isnan(answers)
        earlier = np.zeros_like(answers) if earlier is None else earlier
        targets, weights = np.where(known, answers, earlier), np.where(known, 1.0, _GUESS_WEIGHT)
        regressed = np.column_stack(
            [self._left_out(*column) for column in zip(targets.T, weights.T, strict=True)]
        )
        signals = np.stack([*self._likeness, regressed, np.ones_like(regressed)], axis=-1)
        return sigmoid(signals @ fit_logistic(signals[known], answers[known], _PRIOR, strength=2.0))

    def _left_out(self, targets: Array, weights: Array) -> Array:
        """Ridge regression's prediction for each row from the other rows, which has a closed form."""
        features = self._features
        weighted = features * weights[:, None].astype(np.float32)
        inverse = np.linalg.inv(features.T @ weighted + _RIDGE * np.eye(features.shape[1], dtype=np.float32))
        fitted = features @ (inverse @ (weighted.T @ targets))
        leverage = ((features @ inverse) * weighted).sum(axis=1)
        return np.asarray((fitted - leverage * targets) / (1 - leverage))


def most_doubtful(guesses: Array, open_cells: Array, count: int) -> Array:
    """A mask of the `count` open cells whose guess is least sure. A missed concept costs most."""
    doubt = np.where(open_cells, guesses * np.sqrt(1 - guesses), -1)
    chosen = np.zeros(doubt.size, dtype=bool)
    chosen[np.argsort(-doubt, axis=None, kind="stable")[:count]] = True
    return np.asarray(chosen.reshape(doubt.shape) & open_cells)


def _unit(vectors: Array) -> Array:
    """Less what all have in common, such as "The message mentions", and of length one."""
    centred = vectors - vectors.mean(axis=0) if len(vectors) > 3 else vectors
    return np.asarray(centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9))
