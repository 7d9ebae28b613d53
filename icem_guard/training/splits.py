"""Dividing rows so that a rare label is on both sides, and weighting them so that it counts."""

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.task import Task
from icem_guard.tables.labelled import Examples

_STOPPING_SHARE = 0.15
_MOST_STOPPING_ROWS = 500


def stratified_order(labels: Array, seed: int) -> Array:
    """A shuffle that opens with one row of each label, and keeps the labels' shares in every prefix."""
    order = np.random.default_rng(seed).permutation(len(labels))
    position = np.zeros(len(labels))
    for label in np.unique(labels):
        rows = labels[order] == label
        position[rows] = np.arange(rows.sum()) / rows.sum()
    return order[np.argsort(position, kind="stable")]


def stopping_rows(labels: Array, seed: int) -> Array:
    """Which labelled rows are held out, to stop training and to calibrate on."""
    labelled = np.flatnonzero(labels >= 0)
    size = min(max(round(len(labelled) * _STOPPING_SHARE), len(set(labels[labelled]))), _MOST_STOPPING_ROWS)
    return np.isin(np.arange(len(labels)), labelled[stratified_order(labels[labelled], seed)[:size]])


def label_indices(task: Task, examples: Examples) -> Array:
    """With -1 for a row that has no label."""
    return np.array(
        [-1 if label is None else task.labels.index(label) for label in examples.labels], dtype=int
    )


def label_weights(labels: Array, size: int) -> Array:
    """The square root of balanced weights: full balance would let a few rare rows drown the rest."""
    weights = np.maximum(np.bincount(labels, minlength=size), 1) ** -0.5
    return np.asarray(weights / weights[labels].mean())
