"""Chooses a small book of rules by local search.

A book earns a point for each text that it labels rightly, and a little more the more precise the rule
shown is. It pays for each contested decision, so it prefers longer rules that settle common conflicts,
and it pays for each rule, so it stays short.
"""

from collections.abc import Sequence

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.rules import Rule
from icem_guard.logic.tally import holds_on
from icem_guard.logic.task import Task
from icem_guard.training.candidates import Cases, candidate_rules

MOST_RULES = 40
_CONTEST_COST = 0.17
_PRECISION_WORTH = 0.8
_MOSTLY_WRONG_COST = 0.15
_RULE_COST = 0.0004  # as a share of all texts
_PASSES = 4


def learn_book(task: Task, cases: Cases, keep: Sequence[Rule] = ()) -> list[Rule]:
    """The book, most trusted rule first. Given rules to `keep`, it only adds to them."""
    if keep:
        search = _Search(task, cases, list(dict.fromkeys([*keep, *candidate_rules(task, cases)])))
        return [search.rules[index] for index in search.extend(list(range(len(keep))))]
    book = _best_book(_Search(task, cases, candidate_rules(task, cases)))
    if stranded := _stranded_labels(task, cases, book):
        return _best_book(_Search(task, cases, candidate_rules(task, cases, stranded)))
    return book


def _stranded_labels(task: Task, cases: Cases, book: list[Rule]) -> set[str]:
    """The labels whose rules hold on under half of their texts."""
    reached = np.zeros(len(cases.labels), dtype=bool)
    for rule in book:
        reached |= holds_on(rule, cases.truths, task) & (cases.labels == task.labels.index(rule.label))
    return {task.labels[label] for label in set(cases.labels) if reached[cases.labels == label].mean() < 0.5}


def _best_book(search: "_Search") -> list[Rule]:
    book = search.extend([])
    for _ in range(_PASSES):
        before = search.worth(book)
        for rule in list(book):
            # Taking a rule out often makes room for two or three sharper ones.
            if rule in book:
                trial = search.extend([other for other in book if other != rule], barred=rule)
                book = max(book, trial, key=search.worth)
        if search.worth(book) <= before:
            break
    return [search.rules[index] for index in sorted(book, key=lambda index: -search.quality[index])]


class _Search:
    def __init__(self, task: Task, cases: Cases, rules: list[Rule]) -> None:
        self.rules = rules
        # Texts that no book can tell apart are scored once.
        ranks = cases.preferences.argsort(axis=1).argsort(axis=1)
        keys = np.column_stack([cases.truths, cases.labels, ranks])
        _, first, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        self._truth, self._ranks = cases.labels[first], ranks[first]
        self._weights = np.bincount(group.ravel(), cases.weights).astype(np.float32)
        self._concludes = np.array([task.labels.index(rule.label) for rule in rules], dtype=int)
        self._holds = np.array([holds_on(rule, cases.truths[first], task) for rule in rules]).reshape(
            -1, len(first)
        )
        texts = self._holds * np.bincount(group.ravel())
        right = (texts * (self._truth == self._concludes[:, None])).sum(axis=1)
        precision = (right + 1) / (texts.sum(axis=1) + 2)
        # Of two rules that both hold, one that cites something in the text is the better reason.
        silence = np.array([not any(rule.literals.values()) for rule in rules])
        self.quality = (
            _PRECISION_WORTH * (precision - 0.1 * silence) - _MOSTLY_WRONG_COST * (precision < 0.55)
        ).astype(np.float32)
        each = max(_RULE_COST * cases.weights.sum(), 0.7)
        self._costs = np.array([each * (0.7 + 0.15 * len(rule.literals)) for rule in rules])
        # No decision is worth a little less than a guess, so only rules that know something cover a text.
        self._undecided = 0.9 / len(task.labels)

    def worth(self, book: list[int]) -> float:
        return float(self._outcomes(self._best_qualities(book)) @ self._weights - self._costs[book].sum())

    def extend(self, book: list[int], barred: int | None = None) -> list[int]:
        """Adds the rule that gains most, until none gains."""
        while len(book) < min(MOST_RULES, len(self.rules)):
            gains = self._gains(self._best_qualities(book)) - self._costs
            gains[book if barred is None else [*book, barred]] = -np.inf
            if gains.max() <= 0:
                break
            book = [*book, int(gains.argmax())]
        return book

    def _best_qualities(self, book: list[int]) -> Array:
        """(text, label): the quality of the best rule that holds, or -inf."""
        best = np.full(self._ranks.shape, -np.inf, dtype=np.float32)
        for rule in book:
            column = best[:, self._concludes[rule]]
            np.maximum(column, self.quality[rule], out=column, where=self._holds[rule])
        return best

    def _chosen(self, best: Array) -> Array:
        return np.asarray(np.where(np.isfinite(best), self._ranks, -1).argmax(axis=1))

    def _outcomes(self, best: Array) -> Array:
        chosen, held = self._chosen(best), np.isfinite(best).sum(axis=1)
        decided = (chosen == self._truth) + best[np.arange(len(best)), chosen] - _CONTEST_COST * (held > 1)
        return np.where(held > 0, decided, self._undecided)

    def _gains(self, best: Array) -> Array:
        now, gains = self._outcomes(best), np.zeros(len(self.rules))
        for label in range(best.shape[1]):
            rules = self._concludes == label
            # With this label's quality at zero, each rule's own quality can be added afterwards.
            with_label = best.copy()
            with_label[:, label] = 0
            shown = (self._chosen(with_label) == label).astype(np.float32)
            quality = np.maximum(best[:, label], self.quality[rules, None]) * shown
            change = (self._outcomes(with_label) - now).astype(np.float32) + quality
            gains[rules] = (change * self._holds[rules]) @ self._weights
        return gains
