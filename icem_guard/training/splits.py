"""Dividing rows so that a rare label is on both sides."""

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.task import Task
from icem_guard.tables.labelled import Examples


def stratified_order(labels: Array, seed: int) -> Array:
    """A shuffle that opens with one row of each label, and keeps the labels' shares in every prefix."""
    order = np.random.default_rng(seed).permutation(len(labels))
    position = np.zeros(len(labels))
    for label in np.unique(labels):
        rows = labels[order] == label
        position[rows] = np.arange(rows.sum()) / rows.sum()
    return order[np.argsort(position, kind="stable")]


def label_indices(task: Task, examples: Examples) -> Array:
    """With -1 for a row that has no label."""
    return np.array(
        [-1 if label is None else task.labels.index(label) for label in examples.labels], dtype=int
    )
