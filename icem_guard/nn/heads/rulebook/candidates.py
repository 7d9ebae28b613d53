"""The rules that may enter a list."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.logic.tally import levels, typical_scores
from icem_guard.logic.task import Task

MOST_LITERALS = 4
# Of each length, shared among the labels.
_BEAM = 600
_NARROWEST_BEAM = 10
# By how many standard deviations a literal must sharpen the rule that it joins.
_SHARPER = 1.0
# A literal that a score this faint meets, such as `joy > 0.05`, tells a reader nothing.
_NO_REASON = 0.1
# Where this share of texts have no concept, a list cannot afford to leave them undecided.
_SILENCE_IS_COMMON = 0.15

# By their numbers among the literals that a search may use.
Conjunction = frozenset[int]


class Cases(NamedTuple):
    """Labelled texts, grouped by the grades that their scores pass, since no list can tell those apart."""

    patterns: Array  # (pattern, concept), as typical scores
    counts: Array  # (pattern, label)
    weights: Array  # (pattern, label)

    @classmethod
    def of(cls, scores: Array, labels: Array, weights: Array, task: Task, grades: Sequence[float]) -> "Cases":
        patterns, which = np.unique(levels(scores, grades), axis=0, return_inverse=True)
        cells = np.zeros((2, len(patterns), len(task.labels)), dtype=np.float32)
        np.add.at(cells[0], (which.ravel(), labels), 1)
        np.add.at(cells[1], (which.ravel(), labels), weights)
        return cls(typical_scores(grades)[patterns], *cells)


def plain_rules(task: Task) -> list[Rule]:
    """What `supports` says by itself."""
    supported = {name: task.supported_label(name) for name in task.concepts}
    return [Rule(literals={name: True}, label=label) for name, label in supported.items() if label]


def candidate_rules(task: Task, cases: Cases, fewest: int, allowed: Sequence[float]) -> list[Rule]:
    """Each is right on at least `fewest` texts, or is plain."""
    names, plain = list(task.concepts), plain_rules(task)
    literals = [
        (value, grade, column)
        for value, grade, column in product((True, False), allowed, range(len(names)))
        if (grade if value else 1 - grade) > _NO_REASON
    ]
    values, grades, columns = map(np.array, zip(*literals, strict=True))
    met = ((cases.patterns[:, columns] > grades) == values).astype(np.float32)  # (pattern, literal)
    supported = {name: rule.label for rule in plain for name in rule.literals}

    def rule(found: Conjunction, label: str) -> Rule:
        cited = [(names[column], value, grade) for value, grade, column in map(literals.__getitem__, found)]
        cited.sort(key=lambda literal: (not literal[1], names.index(literal[0])))
        thresholds = {name: grade for name, _, grade in cited if grade != TRUE_ABOVE}
        return Rule(literals={name: value for name, value, _ in cited}, label=label, thresholds=thresholds)

    rules = []
    for index, label in enumerate(task.labels):
        own = np.array([supported.get(name) == label for name in names])[columns]
        opposed = np.array([name in supported for name in names])[columns] & ~own
        growth = _Growth(
            met, columns, cases.counts[:, index], cases.counts.sum(axis=1), fewest, len(task.labels)
        )
        # A true concept may point the other way, as a concession, but only beside one that carries the rule.
        carriers, negations = values & ~opposed, ~values & ~own
        conjunctions = list(growth.grow(carriers, values | negations))
        if label != task.none_of_these and _silence_may_decide(index, cases):
            conjunctions += growth.grow(negations, negations)
        rules += [rule(found, label) for found in conjunctions]
    return list(dict.fromkeys(rules + plain))


def _silence_may_decide(label: int, cases: Cases) -> bool:
    """A rule with only negated literals also holds on texts that say nothing, and there it decides alone."""
    silent = cases.counts[~(cases.patterns > TRUE_ABOVE).any(axis=1)].sum(axis=0)
    is_common = silent.sum() >= _SILENCE_IS_COMMON * cases.counts.sum()
    # Otherwise silence must point to the label: half way from its share of all texts to certainty.
    bar = max(2 / 3, (1 + cases.counts[:, label].sum() / cases.counts.sum()) / 2)
    return bool(silent[label] >= max(2, 0 if is_common else bar * silent.sum()))


class _Growth:
    """A beam search for one label's conjunctions."""

    def __init__(
        self, met: Array, columns: Array, right: Array, texts: Array, fewest: int, labels: int
    ) -> None:
        self._columns = columns
        self._met, self._right, self._texts, self._fewest = met, right, texts, fewest
        self._width = max(_BEAM // labels, _NARROWEST_BEAM)

    def grow(self, seeds: Array, additions: Array) -> Iterator[Conjunction]:
        """Conjunctions of one of `seeds` and any `additions`."""
        frontier: list[Conjunction] = [frozenset()]
        for length in range(MOST_LITERALS):
            holds = np.array([self._met[:, list(parent)].prod(axis=1) for parent in frontier])
            right, texts = ((holds * counts) @ self._met for counts in (self._right, self._texts))
            eligible = (right >= self._fewest) & (additions if length else seeds)  # (parent, literal)
            if length:
                parent_right, parent_texts = (
                    holds @ counts[:, None] for counts in (self._right, self._texts)
                )
                # A rule cites a concept once.
                eligible &= [~np.isin(self._columns, self._columns[list(parent)]) for parent in frontier]
                eligible &= _surprise(right, texts, parent_right, parent_texts) >= _SHARPER
            telling = _surprise(right, texts, self._right.sum(), self._texts.sum())
            grown: dict[Conjunction, None] = {}
            for parent, literal in np.argwhere(eligible)[
                np.argsort(-telling[eligible], kind="stable")
            ].tolist():
                if len(grown) == self._width:
                    break
                grown[frontier[parent] | {literal}] = None
            yield from grown
            if not (frontier := list(grown)):
                return


def _surprise(right: Array, texts: Array, all_right: Array, all_texts: Array) -> Array:
    """By how many standard deviations these texts are right more often than as many drawn from all."""
    share = all_right / all_texts
    variance = texts * share * (1 - share) * (1 - texts / all_texts)
    return np.asarray((right - texts * share) / np.sqrt(variance + 1e-3))
