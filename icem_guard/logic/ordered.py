"""The ordered list: the first rule that holds decides, and nothing but the concepts is consulted."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from icem_guard.compute.arrays import Array, sigmoid
from icem_guard.logic.decider import Book, Choice
from icem_guard.logic.parts import Network
from icem_guard.logic.readings import Reading
from icem_guard.logic.rules import chance_of
from icem_guard.logic.task import Task


class OrderedList:
    has_book: ClassVar[bool] = True
    writes: ClassVar[str | None] = None

    def __init__(self, task: Task, network: Network) -> None:
        self._labels, self._weights = len(task.labels), network.confidence

    def run(self, reading: Reading) -> list[Sequence[Array]]:
        return [()] * len(reading.scores)

    def choose(self, concepts: Mapping[str, float], outputs: Sequence[Array], book: Book) -> Choice | None:
        holding = [rule for rule in book if rule.holds(concepts)]
        if not holding:
            return None
        rule, *later = holding
        rivals = [other for other in later if other.label != rule.label]
        return Choice(rule.label, self._chance(rule.label, concepts, book), rule, book[rule], rivals)

    def confidence(self, choice: Choice) -> float:
        return float(sigmoid(np.dot(self._weights, choice.signals)))

    def _chance(self, label: str, concepts: Mapping[str, float], book: Book) -> float:
        """That the label is right. Any rule may be the first to hold, and is then as right as usual."""
        unclaimed, chance = 1.0, 0.0
        for rule, precision in zip(book, sigmoid(list(book.values())).tolist(), strict=True):
            decides = unclaimed * chance_of(rule, concepts)
            chance += decides * (precision if rule.label == label else (1 - precision) / (self._labels - 1))
            unclaimed -= decides
        return chance + unclaimed / self._labels
