"""Counts of validation texts by their concepts and label, from which any rule's record follows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.rules import Rule
from icem_guard.logic.task import Task


class Record(NamedTuple):
    """Shares of the counted texts. Each is None where there is nothing to take a share of."""

    coverage: float | None
    precision: float | None
    smoothed_precision: float


def count_patterns(truths: Array, labels: Array, task: Task) -> dict[str, list[int]]:
    tally: dict[str, list[int]] = {}
    for row, label in zip(truths, labels, strict=True):
        tally.setdefault("".join(str(int(value)) for value in row), [0] * len(task.labels))[label] += 1
    return dict(sorted(tally.items()))


def holds_on(rule: Rule, truths: Array, task: Task) -> Array:
    """For each row of (text, concept) truth values, whether the rule holds."""
    columns = [list(task.concepts).index(name) for name in rule.literals]
    return np.asarray((truths[:, columns] == list(rule.literals.values())).all(axis=1))


class Tally:
    def __init__(self, counts: Mapping[str, list[int]], task: Task) -> None:
        self._task = task
        patterns = [[digit == "1" for digit in pattern] for pattern in counts]
        self._truths = np.array(patterns, dtype=bool).reshape(-1, len(task.concepts))
        self._counts = np.array(list(counts.values()), dtype=int).reshape(len(counts), len(task.labels))

    def record(self, rule: Rule) -> Record:
        held = self._counts[holds_on(rule, self._truths, self._task)]
        texts, holds = int(self._counts.sum()), int(held.sum())
        right = int(held[:, self._task.labels.index(rule.label)].sum())
        return Record(
            holds / texts if texts else None, right / holds if holds else None, (right + 1) / (holds + 2)
        )

    def rows(self) -> tuple[Array, Array]:
        """The truth values and the label of each counted text."""
        patterns, labels = np.nonzero(self._counts)
        repeats = self._counts[patterns, labels]
        return self._truths[patterns.repeat(repeats)], labels.repeat(repeats)
