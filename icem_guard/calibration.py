"""Turns raw scores into probabilities that mean what they say."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icem_guard.parts import Scaling

Floats = NDArray[np.floating[Any]]


def sigmoid(logits: ArrayLike) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(np.asarray(logits) / 2))


def logit(probabilities: ArrayLike) -> Floats:
    clipped = np.clip(np.asarray(probabilities, dtype=float), 1e-6, 1 - 1e-6)
    return np.asarray(np.log(clipped / (1 - clipped)))


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def rescale(logits: Floats, scaling: Scaling) -> Floats:
    return np.asarray(logits * np.array(scaling.scale) + np.array(scaling.shift))


def fit_logistic(features: Floats, truth: Floats, prior: ArrayLike, strength: float) -> Floats:
    """Logistic weights, drawn towards `prior` and not towards zero, so that few rows change little."""
    from scipy.optimize import minimize

    start = np.asarray(prior, dtype=float)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits, drift = features @ weights, weights - start
        value = np.sum(np.logaddexp(0, logits) - truth * logits) + strength / 2 * drift @ drift
        return float(value), features.T @ (sigmoid(logits) - truth) + strength * drift

    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B").x)


def fit_concept_scaling(logits: Floats, truth: Floats) -> Scaling:
    """Platt scaling for each concept, leaning on the fit that all share. NaN marks an unknown cell."""
    known = ~np.isnan(truth) & ~np.isnan(logits)
    features = np.stack([logits, np.ones_like(logits)], axis=-1).astype(float)
    shared = fit_logistic(features[known], truth[known], prior=(1, 0), strength=0.3)
    fits = [
        fit_logistic(features[rows, concept], truth[rows, concept], prior=shared, strength=1.0)
        for concept, rows in enumerate(known.T)
    ]
    # A negative slope would make a concept mean its opposite.
    return Scaling(scale=[max(float(fit[0]), 0.05) for fit in fits], shift=[float(fit[1]) for fit in fits])
