"""Learns the ordered list, and mends it after corrections."""

import logging
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.decider import Decider
from icem_guard.logic.rules import TRUE_ABOVE, Rule, can_escape
from icem_guard.logic.tally import Tally, holds_on
from icem_guard.logic.task import Task
from icem_guard.nn.heads.base import label_weights
from icem_guard.nn.heads.rulebook.candidates import Cases, candidate_rules, plain_rules
from icem_guard.nn.heads.rulebook.search import ListSearch, Order, worth_of_no_decision

logger = logging.getLogger(__name__)

_PLAIN, _GRADES = (TRUE_ABOVE,), (0.05, 0.2, TRUE_ABOVE, 0.8, 0.95)
_FOLDS = 4
# What a rule may cost, in texts, on a file of up to 1,000 rows. Held-out folds choose among them.
_COSTS = np.array([3.2, 1.6, 0.8, 0.4])
# `supports` counts as this share of the texts, each with that one concept and that label.
_SUPPORT_SHARE = 0.002
# The search is shaken about this many times, divided by the length of the list.
_SHAKES = 150
# On held-out rows, times the square root of their number.
_GRADES_MUST_GAIN = 0.25
_CORRECTION_WEIGHT = 3.0
_MENDING_COST = 0.5


class _Rows(NamedTuple):
    scores: Array
    labels: Array
    weights: Array

    def select(self, rows: Array) -> "_Rows":
        return _Rows(*(field[rows] for field in self))

    def joined(self, other: "_Rows") -> "_Rows":
        return _Rows(*map(np.concatenate, zip(self, other, strict=True)))


def most_rules(task: Task) -> int:
    return max(14, 8 + 2 * len(task.labels))


def learn_list(
    task: Task, scores: Array, labels: Array, general: Collection[str] = (), seed: int = 0
) -> list[Rule]:
    """From (text, concept) scores and each text's label."""
    if not len(labels):
        return []
    rows = _Rows(np.asarray(scores, dtype=float), labels, label_weights(labels, len(task.labels))[labels])
    book, worth = _pruned(task, rows, general, seed, _PLAIN)
    # Grades make a list harder to read, so they must earn more than chance would give them.
    margin = _GRADES_MUST_GAIN * len(rows.labels) ** 0.5
    if worth + margin < len(rows.labels):
        graded, gained = _pruned(task, rows, general, seed, _GRADES)
        book = graded if gained > worth + margin else book
    book = _with_plain_rules(task, rows, _live(book))
    for label in sorted(set(task.labels) - {rule.label for rule in book} - {task.none_of_these}):
        logger.warning(
            "No learned rule concludes '%(label)s'. Add a concept that marks it, put 'otherwise: "
            "%(label)s' in a policy, or train with --head linear.",
            {"label": label},
        )
    return book


def mend_list(decider: Decider, scores: Array, labels: Array) -> list[Rule]:
    """Moves rules and inserts new ones, where that gives corrected texts their labels. It drops none."""
    manifest, book = decider.parts.manifest, decider.learned
    task = decider.parts.task.model_copy(update={"none_of_these": decider.fallback})
    corrected = _Rows(scores[:, : len(task.concepts)], labels, np.full(len(labels), _CORRECTION_WEIGHT))
    # The tally stands for the texts that are not at hand. Its other errors are not for a correction to mend.
    counted_scores, counted_labels = Tally(manifest.tally, task, manifest.grades).rows()
    counted = _Rows(counted_scores, counted_labels, np.ones(len(counted_labels)))
    rows = corrected.joined(counted.select(_given(task, counted.scores, book) == counted.labels))
    # Each rule's plainest case keeps its label, so that one correction does not overturn a whole rule.
    cases = Cases.of(*rows.joined(_plainest_cases(task, book, 1.0)), task, manifest.grades)
    candidates = candidate_rules(task, cases, 1, manifest.grades)
    rules = list(dict.fromkeys([*book, *(rule for rule in candidates if rule not in decider.bans)]))
    search = ListSearch(task, cases, rules, manifest.general, fussy=False)
    order = search.mend(list(range(len(book))), _MENDING_COST, len(book) + most_rules(task))
    mended = _live([rules[index] for index in order])
    # A banned rule keeps its place, for when the ban is lifted.
    for place, rule in enumerate(manifest.book):
        if rule in decider.bans:
            mended.insert(place, rule)
    return mended


def _pruned(
    task: Task, rows: _Rows, general: Collection[str], seed: int, grades: Sequence[float]
) -> tuple[list[Rule], float]:
    """The list, and what such a list is worth on rows that it was not fitted to."""
    costs, most = _COSTS * max(1.0, len(rows.labels) / 1_000) ** 0.5, most_rules(task)
    search, order = _search(task, rows, general, grades), Order()
    folds = _folds(rows.labels, seed)
    fitted = [_search(task, rows.select(~fold), general, grades) for fold in folds]
    held_out = [Cases.of(*rows.select(fold), task, grades) for fold in folds]
    orders, best, chosen = [Order() for _ in folds], -np.inf, costs[0]
    # Rules get cheaper, and the list longer, for as long as that helps on texts that it was not fitted to.
    for cost in costs:
        orders = [fold.revise(earlier, cost, most) for fold, earlier in zip(fitted, orders, strict=True)]
        worth = 0.0
        for fold, found, cases in zip(fitted, orders, held_out, strict=True):
            trial = ListSearch(task, cases, [fold.rules[index] for index in found], general)
            worth += trial.worth(list(range(len(found))), costs[-1] / len(folds))
        if worth < best:
            break
        best, chosen, order = worth, cost, search.improve(order, cost, most)
    order = search.shake(order, chosen, most, np.random.default_rng(seed), _SHAKES // most)
    return [search.rules[index] for index in order], best


def _folds(labels: Array, seed: int) -> list[Array]:
    """Which rows each fold holds out. Every label is dealt evenly."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    dealt = shuffled[np.argsort(labels[shuffled], kind="stable")]
    count = _FOLDS if len(labels) >= _FOLDS else 0
    return [np.isin(np.arange(len(labels)), dealt[fold::_FOLDS]) for fold in range(count)]


def _search(task: Task, rows: _Rows, general: Collection[str], grades: Sequence[float]) -> ListSearch:
    rules = candidate_rules(task, Cases.of(*rows, task, grades), 2 if len(rows.labels) < 500 else 4, grades)
    supposed = _plainest_cases(
        task, plain_rules(task), _SUPPORT_SHARE * len(rows.labels) * 2 / len(task.labels)
    )
    return ListSearch(task, Cases.of(*rows.joined(supposed), task, grades), rules, general)


def _plainest_cases(task: Task, rules: Sequence[Rule], weight: float) -> _Rows:
    """For each rule, a text with its label and no true concept but those that it cites."""
    scores = np.array([[rule.literals.get(name, False) for name in task.concepts] for rule in rules], float)
    labels = np.array([task.labels.index(rule.label) for rule in rules], dtype=int)
    return _Rows(scores.reshape(len(rules), len(task.concepts)), labels, np.full(len(rules), weight))


def _with_plain_rules(task: Task, rows: _Rows, book: list[Rule]) -> list[Rule]:
    """A concept that is found where no rule holds still decides, unless the data speaks against that."""
    commonest_first = sorted(plain_rules(task), key=lambda rule: -holds_on(rule, rows.scores, task).sum())
    for rule in commonest_first:
        if not can_escape(rule, book):
            continue
        left = holds_on(rule, rows.scores, task) & (_given(task, rows.scores, book) < 0)
        right = (rows.labels[left] == task.labels.index(rule.label)).sum()
        if (right + 2) / (left.sum() + 2) > max(worth_of_no_decision(task), 0.4):
            book = [*book, rule]
    return book


def _given(task: Task, scores: Array, book: Sequence[Rule]) -> Array:
    """The label of the first rule that holds, or -1."""
    given = np.full(len(scores), -1)
    for rule in reversed(book):
        given[holds_on(rule, scores, task)] = task.labels.index(rule.label)
    return given


def _live(book: Sequence[Rule]) -> list[Rule]:
    return [rule for place, rule in enumerate(book) if can_escape(rule, book[:place])]
