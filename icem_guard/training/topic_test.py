"""Learns the topic test from three kinds of sentence: its own, on other subjects, and on none."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from icem_guard.compute.arrays import Array, fit_logistic, logit
from icem_guard.logic.parts import Weights, grouped
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.reading.topic_test import margins

_MOST_OWN_SENTENCES = 3_000
_LIKELY_OWN, _PLAINLY_OWN = 0.9, 0.98
# The share of the task's own sentences that may seem to be about another subject.
_FALSE_ALARMS = 0.04
# In log-odds. To an encoder that was tuned on `others`, a new subject looks this much less foreign.
_TAUGHT_LEAD = 1.5
_FOLDS = 3
_FREEDOM = 0.01
_WEIGHT_OF_A_CORRECTION = 20
_FEWEST_OTHERS = 4
# A concept is general if it is found in this share of sentences that have no subject.
_GENERAL_SHARE = 0.03


def other_subjects() -> list[str]:
    return _lines("other_subjects.txt")


def no_subject() -> list[str]:
    return _lines("no_subject.txt")


def truly_other(own: Array, others: Array) -> Array:
    """Which of the built-in sentences are not, as it happens, about the task's own subject."""
    own = _sampled(own)
    folds, keep = np.arange(len(others)) % _FOLDS, np.ones(len(others), dtype=bool)
    for fold in range(_FOLDS):
        keep[folds == fold] = margins(linear_test(own, others[folds != fold]), others[folds == fold]) < logit(
            _LIKELY_OWN
        )
    # A task that is about anything still needs something to tell itself from.
    return keep if keep.sum() >= _FEWEST_OTHERS else np.ones_like(keep)


def fit_subjects(own: Array, others: Array, neutral: Array, was_taught: bool) -> Weights:
    """Two tests of a sentence: that it plainly shows the task's subject, and that it shows another."""
    own = _sampled(own)
    folds = np.arange(len(own)) % _FOLDS
    # Few rows leave most of a subject unseen, and those that were left out show by how much.
    unseen = [
        margins(linear_test(others, np.concatenate([own[folds != fold], neutral])), own[folds == fold])
        for fold in range(_FOLDS)
    ]
    line = max(0.0, float(np.quantile(np.concatenate(unseen), 1 - _FALSE_ALARMS))) - _TAUGHT_LEAD * was_taught
    return grouped(
        topic=linear_test(own, np.concatenate([others, neutral]), float(logit(_PLAINLY_OWN))),
        other_topic=linear_test(others, np.concatenate([own, neutral]), line),
    )


def general_concepts(names: list[str], neutral_scores: Array) -> list[str]:
    shares = (neutral_scores > TRUE_ABOVE).mean(axis=0)
    return [name for name, share in zip(names, shares, strict=True) if share >= _GENERAL_SHARE]


def linear_test(passing: Array, failing: Array, line: float = 0.0) -> Weights:
    """A logistic regression on vectors, less the log-odds at which a vector is to pass."""
    both = np.concatenate([passing, failing])
    mean, spread = both.mean(axis=0), both.std(axis=0) + 1e-4
    test = LogisticRegression(C=_FREEDOM, class_weight="balanced", max_iter=300)
    test.fit((both - mean) / spread, np.arange(len(both)) < len(passing))
    weights = test.coef_[0] / spread
    return {
        "weights": weights.astype(np.float32),
        "bias": (test.intercept_ - mean @ weights - line).astype(np.float32),
    }


def admit(topic: Weights, vectors: Array, background: Array) -> Weights:
    """Moves the test as little as it can, so that these windows pass it and the background still fails."""
    mean, spread = background.mean(axis=0), background.std(axis=0) + 1e-4
    admitted = vectors.repeat(_WEIGHT_OF_A_CORRECTION, axis=0)
    both = (np.concatenate([admitted, background]) - mean) / spread
    features = np.column_stack([both, np.ones(len(both))])
    before = np.append(topic["weights"] * spread, topic["bias"] + mean @ topic["weights"])
    after = fit_logistic(features, 1.0 * (np.arange(len(both)) < len(admitted)), before, 1 / _FREEDOM)
    weights = after[:-1] / spread
    return {"weights": weights.astype(np.float32), "bias": (after[-1:] - mean @ weights).astype(np.float32)}


def _sampled(vectors: Array) -> Array:
    return vectors[np.random.default_rng(0).permutation(len(vectors))[:_MOST_OWN_SENTENCES]]


def _lines(name: str) -> list[str]:
    """Written by a language model for this project."""
    return Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
