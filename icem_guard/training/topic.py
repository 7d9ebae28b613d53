"""Learns to tell the task's texts from texts about anything else."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from icem_guard.compute.arrays import Array, fit_logistic
from icem_guard.logic.parts import Weights
from icem_guard.reading.pooling import highest_window
from icem_guard.reading.subjects import margins

# The share of validation texts that may be turned away.
_FALSE_ALARMS = 0.01
_FREEDOM = 0.01
_WEIGHT_OF_A_CORRECTION = 20


def background_lines() -> list[str]:
    """Short texts on many subjects, written by a language model for this project."""
    return Path(__file__).with_name("background.txt").read_text(encoding="utf-8").splitlines()


def background_texts() -> list[str]:
    lines = background_lines()
    # Neighbours are also joined, or being long would pass for being on topic.
    return lines + [" ".join(lines[start : start + 3]) for start in range(0, len(lines), 4)]


def fit_topic(vectors: Array, counts: list[int], held_out: Array, background: Array) -> Weights:
    """A linear test on a window's vector that is at least zero on topic."""
    held_out_windows = held_out.repeat(counts)
    own = vectors[~held_out_windows]
    own = own[np.random.default_rng(0).permutation(len(own))[:2_000]]
    found = highest_window(margins(linear_test(own, background), vectors), counts)[held_out]
    # A text is off-topic only if it looks more like the background, and more so than nearly all known ones.
    return linear_test(
        own, background, min(0.0, float(np.quantile(found, _FALSE_ALARMS, method="lower")) - 1e-3)
    )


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
