"""Dividing rows so that a rare label is on both sides, and weighting them so that it counts."""

from collections import Counter

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.errors import ICEMError
from icem_guard.logic.task import Task
from icem_guard.tables.labelled import Examples

_VALIDATION_SHARE = 0.2
_MOST_VALIDATION_ROWS = 1_000


def stratified_order(labels: Array, seed: int) -> Array:
    """A shuffle that opens with one row of each label, and keeps the labels' shares in every prefix."""
    order = np.random.default_rng(seed).permutation(len(labels))
    position = np.zeros(len(labels))
    for label in np.unique(labels):
        rows = labels[order] == label
        position[rows] = np.arange(rows.sum()) / rows.sum()
    return order[np.argsort(position, kind="stable")]


def with_validation(
    task: Task, data: Examples, validation: Examples | None, seed: int
) -> tuple[Examples, Array]:
    """All the rows together, and which of them are held out."""
    counts, needed = Counter(data.labels), 2 if validation is None else 1
    for label in task.labels:
        if counts[label] < needed:
            raise ICEMError(
                f"The label '{label}' has {counts[label]} training rows, and needs at least {needed}."
            )
    if validation is not None:
        both = Examples(
            data.texts + validation.texts,
            data.labels + validation.labels,
            np.concatenate([data.concepts, validation.concepts]),
        )
        return both, np.arange(len(both)) >= len(data)
    size = min(max(round(len(data) * _VALIDATION_SHARE), len(task.labels)), _MOST_VALIDATION_ROWS)
    return data, np.isin(np.arange(len(data)), stratified_order(np.array(data.labels), seed)[:size])


def label_indices(task: Task, examples: Examples) -> Array:
    return np.array([task.labels.index(label) for label in examples.labels])


def label_weights(labels: Array, size: int) -> Array:
    """The square root of balanced weights: full balance would let a few rare rows drown the rest."""
    weights = np.maximum(np.bincount(labels, minlength=size), 1) ** -0.5
    return np.asarray(weights / weights[labels].mean())
