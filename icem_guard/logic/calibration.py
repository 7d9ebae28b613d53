"""Turns raw scores into probabilities that mean what they say."""

import numpy as np

from icem_guard.compute.arrays import Array, fit_logistic
from icem_guard.logic.parts import Scaling


def rescale(logits: Array, scaling: Scaling) -> Array:
    return np.asarray(logits * np.array(scaling.scale) + np.array(scaling.shift))


def fit_concept_scaling(logits: Array, truth: Array) -> Scaling:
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
