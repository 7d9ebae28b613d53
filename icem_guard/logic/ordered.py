"""The ordered list: the first rule that holds decides, and nothing but the concepts is consulted."""

from itertools import accumulate, compress
from typing import ClassVar

import numpy as np

from icem_guard.compute.arrays import Array, sigmoid
from icem_guard.logic.decider import Book, Choice
from icem_guard.logic.parts import Network
from icem_guard.logic.readings import Reading
from icem_guard.logic.rules import chance_above
from icem_guard.logic.task import Task


class OrderedList:
    has_book: ClassVar[bool] = True
    writes: ClassVar[str | None] = None

    def __init__(self, task: Task, network: Network) -> None:
        self._labels, self._weights = len(task.labels), network.confidence
        self._columns = {name: column for column, name in enumerate(task.concepts)}

    def choices(self, reading: Reading, book: Book) -> list[Choice | None]:
        if not book:
            return [None] * len(reading.scores)
        rules, trusts, scores = list(book), list(book.values()), reading.scores.astype(float)
        # The rules' literals in a row: each one's column and value, and where each rule's own begin.
        columns = [self._columns[name] for rule in rules for name in rule.literals]
        wanted = np.array([value for rule in rules for value in rule.literals.values()])
        starts = [0, *accumulate(len(rule.literals) for rule in rules[:-1])]
        cited = scores[:, columns]  # (text, literal)
        lines = np.array([rule.line(name) for rule in rules for name in rule.literals])
        holds = np.logical_and.reduceat((cited > lines) == wanted, starts, axis=1)  # (text, rule)
        above = chance_above(cited, lines)
        may_hold = np.multiply.reduceat(np.where(wanted, above, 1 - above), starts, axis=1)
        labels, first = np.array([rule.label for rule in rules]), holds.argmax(axis=1)
        agrees = labels == labels[first, None]  # (text, rule): with the rule that decides
        chances = self._chances(may_hold, agrees, sigmoid(trusts))
        rows = zip(
            *(each.tolist() for each in (holds.any(axis=1), first, chances, holds & ~agrees)), strict=True
        )
        return [
            Choice(rules[at].label, chance, rules[at], trusts[at], list(compress(rules, rivals)))
            if held
            else None
            for held, at, chance, rivals in rows
        ]

    def confidence(self, choice: Choice) -> float:
        return choice.confidence(self._weights)

    def _chances(self, may_hold: Array, agrees: Array, precisions: Array) -> Array:
        """That each label is right. Any rule may be the first to hold, and is then as right as usual."""
        unclaimed = np.cumprod(1 - may_hold, axis=1)  # after each rule
        decides = may_hold * np.hstack([np.ones((len(may_hold), 1)), unclaimed[:, :-1]])
        right = np.where(agrees, precisions, (1 - precisions) / (self._labels - 1))
        return np.asarray((decides * right).sum(axis=1) + unclaimed[:, -1] / self._labels)
