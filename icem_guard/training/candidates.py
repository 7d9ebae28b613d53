"""The rules that may enter a book."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.rules import Rule
from icem_guard.logic.tally import holds_on
from icem_guard.logic.task import Task

MOST_LITERALS = 4
_BEAM = 1_500
# What a rule with only negated literals must show: on validation texts, and on texts with no concept.
_SILENCE_PRECISION = 0.8
_SILENT_TEXT_PRECISION = 0.7
# The bar for both, where a label would otherwise hardly ever be given.
_LAST_RESORT_PRECISION = 2 / 3

Conjunction = tuple[tuple[int, bool], ...]


class Cases(NamedTuple):
    """The texts that a book is learned from, as the network sees them."""

    truths: Array  # (text, concept)
    labels: Array
    preferences: Array  # (text, label); where rules for several labels hold, the highest wins
    weights: Array
    held_out: Array


def candidate_rules(task: Task, cases: Cases, stranded: Collection[str] = ()) -> list[Rule]:
    names = list(task.concepts)
    shares = np.bincount(cases.labels, minlength=len(task.labels)) / len(cases.labels)
    fewest = 2 if len(cases.labels) < 500 else 4
    rules = []
    for conjunction, counts in _conjunctions(cases, shares, fewest):
        literals = {
            names[concept]: value
            for concept, value in sorted(conjunction, key=lambda pair: (not pair[1], pair[0]))
        }
        for index, label in enumerate(task.labels):
            if counts[index] < fewest or counts[index] <= shares[index] * counts.sum():
                continue
            if not _reads_sensibly(task, literals, label):
                continue
            rule = Rule(literals=literals, label=label)
            if any(literals.values()) or _silence_is_precise(rule, task, cases, label in stranded):
                rules.append(rule)
    return rules


def _reads_sensibly(task: Task, literals: dict[str, bool], label: str) -> bool:
    """Only a true concept may point the other way, as a concession, and then another must carry the rule."""
    against = {name for name, value in literals.items() if task.points_against(name, value, label)}
    true = {name for name, value in literals.items() if value}
    return not against or against < true


def _conjunctions(cases: Cases, shares: Array, fewest: int) -> Iterator[tuple[Conjunction, Array]]:
    """Conjunctions with their count of each label, grown a literal at a time from the most telling."""
    patterns, which = np.unique(cases.truths, axis=0, return_inverse=True)
    counts = np.zeros((len(patterns), len(shares)), dtype=np.float32)
    np.add.at(counts, (which.ravel(), cases.labels), 1)
    literals = [(concept, value) for concept in range(patterns.shape[1]) for value in (True, False)]
    met = np.array([patterns[:, concept] == value for concept, value in literals], dtype=np.float32)
    frontier: dict[Conjunction, Array] = {(): np.ones(len(patterns), dtype=np.float32)}
    for _ in range(min(MOST_LITERALS, patterns.shape[1])):
        grown: dict[Conjunction, tuple[Array, Array, int]] = {}
        for conjunction, holds in frontier.items():
            used = {concept for concept, _ in conjunction}
            for index, totals in enumerate(met @ (holds[:, None] * counts)):
                if literals[index][0] not in used and totals.max() >= fewest:
                    grown[tuple(sorted((*conjunction, literals[index])))] = totals, holds, index
        telling = sorted(grown, key=lambda conjunction: -_surprise(grown[conjunction][0], shares))[:_BEAM]
        yield from ((conjunction, grown[conjunction][0]) for conjunction in telling)
        frontier = {
            conjunction: grown[conjunction][1] * met[grown[conjunction][2]] for conjunction in telling
        }


def _surprise(counts: Array, shares: Array) -> float:
    """How many standard deviations its most favoured label stands above chance."""
    expected = shares * counts.sum()
    return float(((counts - expected) / np.sqrt(expected * (1 - shares) + 1e-9)).max())


def _silence_is_precise(rule: Rule, task: Task, cases: Cases, last_resort: bool) -> bool:
    right = cases.labels == task.labels.index(rule.label)
    validated = right[holds_on(rule, cases.truths, task) & cases.held_out]
    # Such a rule also holds on texts that say nothing at all, and there it decides alone.
    silent = right[~cases.truths.any(axis=1)]
    return bool(
        len(validated) >= 2
        and validated.mean() >= (_LAST_RESORT_PRECISION if last_resort else _SILENCE_PRECISION)
        and silent.sum() >= (_LAST_RESORT_PRECISION if last_resort else _SILENT_TEXT_PRECISION) * len(silent)
    )
