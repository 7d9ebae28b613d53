"""A list model's topic test. It turns away other subjects, and not other styles."""

from collections.abc import Sequence

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.parts import Parts, Weights
from icem_guard.reading.pooling import highest_window

PLAINLY_FOUND = 0.9


def margins(test: Weights, vectors: Array) -> Array:
    """A linear test of each window, which passes at zero or more."""
    # einsum, unlike @, wakes no BLAS threads to compete with the encoder's.
    return np.asarray(np.einsum("wd,d->w", vectors, test["weights"]) + test["bias"])


def on_topic(parts: Parts, vectors: Array, counts: Sequence[int], scores: Array) -> Array:
    """Off-topic is a text that shows another subject, while no sentence and no concept shows the task's."""
    if not parts.group("topic"):
        return np.ones(len(counts), dtype=bool)
    own, other = (
        highest_window(margins(parts.group(test), vectors), counts) >= 0 for test in ("topic", "other_topic")
    )
    specific = [name not in parts.manifest.general for name in parts.task.concepts]
    return np.asarray(own | ~other | (scores[:, specific] >= PLAINLY_FOUND).any(axis=1))
