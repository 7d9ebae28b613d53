"""The rules that may enter a list."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.rules import Rule
from icem_guard.logic.task import Task

MOST_LITERALS = 4
# Of each length, shared among the labels.
_BEAM = 600
_NARROWEST_BEAM = 10
# By how many standard deviations a literal must sharpen the rule that it joins.
_SHARPER = 1.0
# What a rule with only negated literals must show: wherever it holds, and on texts with no concept.
_SILENCE_PRECISION = 0.8
_SILENT_TEXT_PRECISION = 0.7
# The bar for both, where a label would otherwise hardly ever be given.
_LAST_RESORT_PRECISION = 2 / 3

# Literals are numbered: each concept when true, then each concept when false.
Conjunction = frozenset[int]


class Cases(NamedTuple):
    """Labelled texts, grouped by their true concepts, since no list can tell those apart."""

    patterns: Array  # (pattern, concept)
    counts: Array  # (pattern, label)
    weights: Array  # (pattern, label)

    @classmethod
    def of(cls, truths: Array, labels: Array, weights: Array, task: Task) -> "Cases":
        patterns, which = np.unique(truths, axis=0, return_inverse=True)
        cells = np.zeros((2, len(patterns), len(task.labels)), dtype=np.float32)
        np.add.at(cells[0], (which.ravel(), labels), 1)
        np.add.at(cells[1], (which.ravel(), labels), weights)
        return cls(patterns, *cells)


def plain_rules(task: Task) -> list[Rule]:
    """What `supports` says by itself."""
    supported = {name: task.supported_label(name) for name in task.concepts}
    return [Rule(literals={name: True}, label=label) for name, label in supported.items() if label]


def candidate_rules(task: Task, cases: Cases, fewest: int, last_resort: bool = False) -> list[Rule]:
    """Each is right on at least `fewest` texts, or is plain. `last_resort` lowers the bar for silence."""
    names, size = list(task.concepts), len(task.concepts)
    met = np.concatenate([cases.patterns, ~cases.patterns], axis=1).astype(np.float32)  # (pattern, literal)
    plain = plain_rules(task)
    supported = {name: rule.label for rule in plain for name in rule.literals}
    rules = []
    for index, label in enumerate(task.labels):
        own = np.array([supported.get(name) == label for name in names])
        opposed = np.array([name in supported for name in names]) & ~own
        growth = _Growth(met, cases.counts[:, index], cases.counts.sum(axis=1), fewest, len(task.labels))
        # A true concept may point the other way, as a concession, but only beside one that carries the rule.
        carriers, negations = np.append(~opposed, np.zeros(size, bool)), np.append(np.zeros(size, bool), ~own)
        conjunctions = [found for found, _ in growth.grow(carriers, np.append(np.ones(size, bool), ~own))]
        if label != task.none_of_these and _silence_means(index, cases, last_resort):
            bar = _LAST_RESORT_PRECISION if last_resort else _SILENCE_PRECISION
            conjunctions += [found for found, share in growth.grow(negations, negations) if share >= bar]
        rules += [
            Rule(literals={names[literal % size]: literal < size for literal in sorted(found)}, label=label)
            for found in conjunctions
        ]
    return rules + [rule for rule in plain if not any(_same(rule, other) for other in rules)]


def _same(rule: Rule, other: Rule) -> bool:
    return rule.label == other.label and rule.literals == other.literals


def _silence_means(label: int, cases: Cases, last_resort: bool) -> bool:
    """A rule with only negated literals also holds on texts that say nothing, and there it decides alone."""
    silent = cases.counts[~cases.patterns.any(axis=1)].sum(axis=0)
    bar = _LAST_RESORT_PRECISION if last_resort else _SILENT_TEXT_PRECISION
    return bool(silent[label] >= max(2, bar * silent.sum()))


class _Growth:
    """A beam search for one label's conjunctions."""

    def __init__(self, met: Array, right: Array, texts: Array, fewest: int, labels: int) -> None:
        self._met, self._right, self._texts, self._fewest = met, right, texts, fewest
        self._width = max(_BEAM // labels, _NARROWEST_BEAM)

    def grow(self, seeds: Array, additions: Array) -> Iterator[tuple[Conjunction, float]]:
        """Conjunctions of one of `seeds` and any `additions`, each with its precision."""
        frontier: list[Conjunction] = [frozenset()]
        for length in range(MOST_LITERALS):
            holds = np.array([self._met[:, list(parent)].prod(axis=1) for parent in frontier])
            right, texts = ((holds * counts) @ self._met for counts in (self._right, self._texts))
            eligible = (right >= self._fewest) & (additions if length else seeds)  # (parent, literal)
            if length:
                parent_right, parent_texts = (
                    holds @ counts[:, None] for counts in (self._right, self._texts)
                )
                eligible &= _surprise(right, texts, parent_right, parent_texts) >= _SHARPER
            telling = _surprise(right, texts, self._right.sum(), self._texts.sum())
            grown: dict[Conjunction, float] = {}
            for parent, literal in np.argwhere(eligible)[
                np.argsort(-telling[eligible], kind="stable")
            ].tolist():
                if len(grown) == self._width:
                    break
                grown[frontier[parent] | {literal}] = right[parent, literal] / texts[parent, literal]
            yield from grown.items()
            if not (frontier := list(grown)):
                return


def _surprise(right: Array, texts: Array, all_right: Array, all_texts: Array) -> Array:
    """By how many standard deviations these texts are right more often than as many drawn from all."""
    share = all_right / all_texts
    variance = texts * share * (1 - share) * (1 - texts / all_texts)
    return np.asarray((right - texts * share) / np.sqrt(variance + 1e-3))
