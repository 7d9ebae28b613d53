"""Turns raw scores into probabilities that mean what they say."""

from types import ModuleType
from typing import Any

import numpy as np
from pydantic import BaseModel

from icem_guard.compute.arrays import Array, fit_logistic, sigmoid
from icem_guard.logic.rules import chance_above

DECIMALS = 4


class Scaling(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """logit × scale + shift, with one pair for each concept or label."""

    scale: list[float]
    shift: list[float]

    @classmethod
    def identity(cls, size: int) -> "Scaling":
        return cls(scale=[1.0] * size, shift=[0.0] * size)

    def rescale(self, logits: Any, library: ModuleType = np) -> Any:
        """Training passes torch as the `library`, to keep its gradients."""
        return logits * library.asarray(self.scale) + library.asarray(self.shift)

    def scores(self, logits: Array) -> Array:
        # Rounded here, so that the scores which decide are the very ones shown.
        return sigmoid(self.rescale(logits)).round(DECIMALS)


def shifted_scores(scores: Array, thresholds: Array) -> Array:
    """Moves each concept's log-odds so that its threshold lies at one half. 0 and 1 stay where they are."""
    shifted = chance_above(scores, thresholds).round(DECIMALS)
    # Rounding must not carry a score across the line.
    sided = np.where(scores > thresholds, np.maximum(shifted, 0.5 + 10**-DECIMALS), np.minimum(shifted, 0.5))
    return np.where(thresholds == 0.5, scores, sided.round(DECIMALS))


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
