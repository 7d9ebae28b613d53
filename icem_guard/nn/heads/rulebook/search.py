"""Local search for an ordered list of rules.

A list earns a point for each text that it labels rightly. It loses a little on each text whose rule is a poor
reason, and it pays for each rule and each literal.
"""

from collections.abc import Collection, Sequence

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.rules import Rule
from icem_guard.logic.tally import holds_on
from icem_guard.logic.task import Task
from icem_guard.nn.heads.rulebook.candidates import Cases

# What a text loses if its rule is wrong wherever earlier rules do not shield it, cites a general concept,
# or cites nothing true, and for each grade in it.
_IMPRECISE = 0.04
_GENERAL = 0.04
_SILENT = 0.06
_GRADE = 0.02
# A further literal costs this share of a rule.
_LITERAL = 0.6
_SETTLED = 1e-4

# Rules by their number among the candidates.
Order = list[int]


def worth_of_no_decision(task: Task) -> float:
    """A little less than a guess, so that any rule that knows something covers a text."""
    return max(0.9 / len(task.labels), 0.25)


class ListSearch:
    def __init__(
        self, task: Task, cases: Cases, rules: Sequence[Rule], general: Collection[str], fussy: bool = True
    ) -> None:
        """Unless it is `fussy`, the quality of a reason only breaks ties."""
        self.rules = list(rules)
        self._holds = np.array([holds_on(rule, cases.patterns, task) for rule in rules], dtype=bool)
        self._holds = self._holds.reshape(len(rules), len(cases.patterns))
        self._concludes = np.array([task.labels.index(rule.label) for rule in rules], dtype=int)
        self._sizes = np.array([1 + _LITERAL * (len(rule.literals) - 1) for rule in rules])
        self._weights, self._totals = cases.weights.astype(float), cases.weights.sum(axis=1, dtype=float)
        self._undecided = worth_of_no_decision(task) * self._totals
        if task.none_of_these:
            refused = self._weights[:, task.labels.index(task.none_of_these)]
            self._undecided = np.maximum(self._undecided, refused)
        # One entry for each rule and each pattern on which it holds.
        self._rule, self._pattern = np.nonzero(self._holds)
        right, texts = self._weights[self._pattern, self._concludes[self._rule]], self._totals[self._pattern]
        precision = (self._by_rule(right) + 1) / (self._by_rule(texts) + 1)
        flaws = _IMPRECISE * (1 - precision) + np.array([_flaw(rule, general) for rule in rules])
        self._flaws = flaws * (1 if fussy else 1e-3)
        self._values = right - self._flaws[self._rule] * texts

    def worth(self, order: Order, cost: float) -> float:
        return float(self._outcomes(order)[1].sum() - cost * self._sizes[order].sum())

    def revise(self, order: Order, cost: float, most: int) -> Order:
        """Inserts the rules that gain, and then tries to drop, move or replace each rule once."""
        order = self.fill(order, cost, most)
        worth = self.worth(order, cost)
        for rule in list(order):
            trial = self.fill([other for other in order if other != rule], cost, len(order))
            if trial != order and (gained := self.worth(trial, cost)) > worth + _SETTLED:
                order, worth = trial, gained
        return order

    def improve(self, order: Order, cost: float, most: int) -> Order:
        while (revised := self.revise(order, cost, most)) != order:
            order = revised
        return order

    def shake(self, order: Order, cost: float, most: int, random: np.random.Generator, times: int) -> Order:
        """Leaves a local optimum, by building the list again without a few of its rules."""
        for _ in range(times if order else 0):
            dropped = random.permutation(order)[: random.integers(2, 5)].tolist()
            rest = self.fill([rule for rule in order if rule not in dropped], cost, most, barred=dropped[:1])
            trial = self.improve(rest, cost, most)
            if self.worth(trial, cost) > self.worth(order, cost) + _SETTLED:
                order = trial
        return order

    def mend(self, order: Order, cost: float, most: int) -> Order:
        """Takes the step that gains most, a move or an insertion, until none gains. It drops no rule."""
        while True:
            trials = [self._moved(order, rule) for rule in order] + [self.fill(order, cost, len(order) + 1)]
            best = max(trials, key=lambda trial: self.worth(trial, cost))
            moved = len(best) == len(order)
            if len(best) > most or self.worth(best, cost) <= self.worth(order, cost) + moved * cost:
                return order
            order = best

    def fill(self, order: Order, cost: float, most: int, barred: Sequence[int] = ()) -> Order:
        while len(order) < min(most, len(self.rules)):
            gains = self._gains(order)
            net = gains.max(axis=1) - cost * self._sizes
            net[[*order, *barred]] = -np.inf
            if net.max() <= _SETTLED:
                break
            order = _inserted(order, rule := int(net.argmax()), gains[rule])
        return order

    def _moved(self, order: Order, rule: int) -> Order:
        others = [other for other in order if other != rule]
        return _inserted(others, rule, self._gains(others)[rule])

    def _outcomes(self, order: Order) -> tuple[Array, Array]:
        """For each pattern, the place of the rule that decides it (past the end for none), and its worth."""
        places = np.vstack([self._holds[order], np.ones(len(self._totals), bool)]).argmax(axis=0)
        decided = np.flatnonzero(places < len(order))
        rules, values = np.array(order, dtype=int)[places[decided]], self._undecided.copy()
        right = self._weights[decided, self._concludes[rules]]
        values[decided] = right - self._flaws[rules] * self._totals[decided]
        return places, values

    def _gains(self, order: Order) -> Array:
        """(rule, place): what a rule gains there, on the texts that it takes from the rules after it."""
        places, values = self._outcomes(order)
        shape = len(self.rules), len(order) + 1
        cells = self._rule * shape[1] + places[self._pattern]
        taken = np.bincount(cells, self._values - values[self._pattern], shape[0] * shape[1]).reshape(shape)
        return taken[:, ::-1].cumsum(axis=1)[:, ::-1]

    def _by_rule(self, entries: Array) -> Array:
        return np.bincount(self._rule, entries, len(self.rules))


def _inserted(order: Order, rule: int, gains: Array) -> Order:
    """At the last of its best places, so that it overtakes no rule for nothing."""
    place = int(np.flatnonzero(gains >= gains.max() - _SETTLED / 2)[-1])
    return [*order[:place], rule, *order[place:]]


def _flaw(rule: Rule, general: Collection[str]) -> float:
    true = [name for name, value in rule.literals.items() if value]
    # Any and not all, or a rule could escape the cost by citing a specific concept that it does not need.
    weakness = _GENERAL * any(name in general for name in true) if true else _SILENT
    return weakness + _GRADE * len(rule.thresholds)
