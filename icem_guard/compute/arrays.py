"""The arithmetic of scores, on NumPy alone."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]

LEAST_CHANCE = 1e-6
_SETTLED = 1e-10


def sigmoid(logits: ArrayLike) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(np.asarray(logits) / 2))


def logit(probabilities: ArrayLike) -> Array:
    clipped = np.clip(np.asarray(probabilities, dtype=float), LEAST_CHANCE, 1 - LEAST_CHANCE)
    return np.asarray(np.log(clipped / (1 - clipped)))


def softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def fit_logistic(features: Array, truth: Array, prior: ArrayLike, strength: float) -> Array:
    """Logistic weights, drawn towards `prior` and not towards zero, so that few rows change little.

    By Newton's method and not by SciPy, because an LLM annotator fits these before its first prediction.
    """
    weights = start = np.asarray(prior, dtype=float)

    def loss(weights: Array) -> float:
        logits, drift = features @ weights, weights - start
        return float(np.sum(np.logaddexp(0, logits) - truth * logits) + strength / 2 * drift @ drift)

    while True:
        chances = sigmoid(features @ weights)
        slope = features.T @ (chances - truth) + strength * (weights - start)
        curvature = features.T * (chances * (1 - chances)) @ features + strength * np.eye(len(start))
        step, before = np.linalg.solve(curvature, slope), loss(weights)
        while loss(weights - step) > before:  # Far from the minimum, a whole step overshoots.
            step /= 2
        weights = weights - step
        if not before - loss(weights) > _SETTLED:  # Written so, it also ends on NaN.
            return np.asarray(weights)


def main_directions(vectors: Array, count: int = 64) -> Array:
    """The mean vector, then the main directions in which they vary, each scaled by its spread.

    That is enough to guard the training texts from a correction, and gives none of them away.
    """
    mean = vectors.mean(axis=0)
    variances, directions = np.linalg.eigh(np.cov(vectors, rowvar=False, bias=True))
    main = (directions * np.sqrt(variances.clip(min=0))).T[::-1][:count]
    return np.vstack([mean, main]).astype(np.float32)
