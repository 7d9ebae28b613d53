"""The arithmetic of scores, on NumPy alone."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]


def sigmoid(logits: ArrayLike) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(np.asarray(logits) / 2))


def logit(probabilities: ArrayLike) -> Array:
    clipped = np.clip(np.asarray(probabilities, dtype=float), 1e-6, 1 - 1e-6)
    return np.asarray(np.log(clipped / (1 - clipped)))


def softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def fit_logistic(features: Array, truth: Array, prior: ArrayLike, strength: float) -> Array:
    """Logistic weights, drawn towards `prior` and not towards zero, so that few rows change little."""
    from scipy.optimize import minimize

    start = np.asarray(prior, dtype=float)

    def loss(weights: Array) -> tuple[float, Array]:
        logits, drift = features @ weights, weights - start
        value = np.sum(np.logaddexp(0, logits) - truth * logits) + strength / 2 * drift @ drift
        return float(value), features.T @ (sigmoid(logits) - truth) + strength * drift

    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B").x)
