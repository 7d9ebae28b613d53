"""Counts of validation texts by their concepts and label, from which any rule's record follows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.logic.task import Task

# What a rule's precision is taken to be before any text is counted, and how many texts that belief is worth.
_USUAL_PRECISION = 0.85
_BELIEF = 4


class Record(NamedTuple):
    """Shares of the counted texts. Each is None where there is nothing to take a share of."""

    coverage: float | None
    precision: float | None
    smoothed_precision: float


class Turn(NamedTuple):
    """The counted texts that reach a place in a list and are decided there."""

    texts: int
    right: int

    @property
    def precision(self) -> float | None:
        return self.right / self.texts if self.texts else None

    def smoothed(self, usual: float = _USUAL_PRECISION) -> float:
        return (self.right + _BELIEF * usual) / (self.texts + _BELIEF)


def grades_of(rules: Iterable[Rule]) -> list[float]:
    """The scores at which these rules tell texts apart."""
    return sorted({TRUE_ABOVE, *(threshold for rule in rules for threshold in rule.thresholds.values())})


def levels(scores: Array, grades: Sequence[float]) -> Array:
    """How many of the grades each score is above."""
    return np.searchsorted(grades, scores)


def typical_scores(grades: Sequence[float]) -> Array:
    """A score for each level. A rule with those grades treats it as it does the rest of that level."""
    bounds = np.array([0, *grades, 1])
    return np.asarray((bounds[:-1] + bounds[1:]) / 2)


def count_patterns(
    scores: Array, labels: Array, task: Task, grades: Sequence[float] = (TRUE_ABOVE,)
) -> dict[str, list[int]]:
    tally: dict[str, list[int]] = {}
    for row, label in zip(levels(scores, grades).tolist(), labels, strict=True):
        tally.setdefault("".join(chr(ord("0") + level) for level in row), [0] * len(task.labels))[label] += 1
    return dict(sorted(tally.items()))


def holds_on(rule: Rule, scores: Array, task: Task) -> Array:
    """For each row of (text, concept) scores, whether the rule holds."""
    columns = [list(task.concepts).index(name) for name in rule.literals]
    above = scores[:, columns] > np.array([rule.line(name) for name in rule.literals])
    return np.asarray((above == list(rule.literals.values())).all(axis=1))


class Tally:
    def __init__(
        self, counts: Mapping[str, list[int]], task: Task, grades: Sequence[float] = (TRUE_ABOVE,)
    ) -> None:
        self._task, self._grades = task, set(grades)
        patterns = np.array([[ord(digit) - ord("0") for digit in pattern] for pattern in counts], dtype=int)
        self._scores = typical_scores(grades)[patterns.reshape(-1, len(task.concepts))]
        self._counts = np.array(list(counts.values()), dtype=int).reshape(len(counts), len(task.labels))

    def knows(self, rule: Rule) -> bool:
        """A concept or a grade that a policy adds was not looked at when the texts were counted."""
        has_grades = self._grades.issuperset(rule.thresholds.values())
        return bool(self._counts.size) and has_grades and rule.literals.keys() <= self._task.concepts.keys()

    def record(self, rule: Rule) -> Record:
        if not self.knows(rule):
            return Record(None, None, 0.5)
        held = self._counts[holds_on(rule, self._scores, self._task)]
        texts, holds = int(self._counts.sum()), int(held.sum())
        right = int(held[:, self._task.labels.index(rule.label)].sum())
        return Record(
            holds / texts if texts else None, right / holds if holds else None, (right + 1) / (holds + 2)
        )

    def turns(self, rules: Sequence[Rule]) -> dict[Rule, Turn]:
        """What each known rule decides, when the first that holds does."""
        turns, waiting = {}, self._counts.copy()
        for rule in filter(self.knows, dict.fromkeys(rules)):
            held = holds_on(rule, self._scores, self._task)
            turns[rule] = self._turn(waiting[held], rule.label)
            waiting[held] = 0
        return turns

    def leftover(self, rules: Sequence[Rule], label: str) -> Turn:
        """What a label decides that is given when no rule holds."""
        waiting = self._counts.copy()
        for rule in filter(self.knows, rules):
            waiting[holds_on(rule, self._scores, self._task)] = 0
        return self._turn(waiting, label)

    def _turn(self, counts: Array, label: str) -> Turn:
        return Turn(int(counts.sum()), int(counts[:, self._task.labels.index(label)].sum()))

    def rows(self) -> tuple[Array, Array]:
        """Typical scores and the label of each counted text."""
        patterns, labels = np.nonzero(self._counts)
        repeats = self._counts[patterns, labels]
        return self._scores[patterns.repeat(repeats)], labels.repeat(repeats)
