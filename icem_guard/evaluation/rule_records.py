"""How far the rules that a model shows can be trusted, judged on the concepts that it shows."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.evaluation.results import RuleScores
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.logic.tally import Tally, count_patterns
from icem_guard.logic.task import Task

_WEAK_BELOW = 0.5


class RuleMeasures(NamedTuple):
    contested: float
    rule_holds: float | None
    rule_precision: float | None
    weak_rule_decisions: float | None
    rules: list[RuleScores]


def measure_rules(
    task: Task, truth: Array, predictions: Sequence[Prediction], book: Sequence[Rule]
) -> RuleMeasures:
    """Covers the rules that were shown, most used first, and then the rest of the book."""
    found = np.array([list(prediction.concepts.values()) for prediction in predictions]) > TRUE_ABOVE
    tally = Tally(count_patterns(found, truth, task), task)
    shown = Counter(prediction.rule for prediction in predictions if prediction.rule)
    rules = [
        _rule_scores(rule, shown[rule], tally)
        for rule in dict.fromkeys([*(rule for rule, _ in shown.most_common()), *book])
    ]
    contested = float(np.mean([bool(prediction.rivals) for prediction in predictions]))
    if not shown:
        return RuleMeasures(contested, None, None, None, rules)
    holds = [
        made.rule.holds(made.concepts) and made.rule.label == made.label for made in predictions if made.rule
    ]
    # The paper's head can show a rule that holds on no text at all. That one is never right.
    precision = np.repeat([rule.precision or 0.0 for rule in rules], [rule.decisions for rule in rules])
    return RuleMeasures(
        contested, float(np.mean(holds)), precision.mean(), (precision < _WEAK_BELOW).mean(), rules
    )


def _rule_scores(rule: Rule, decisions: int, tally: Tally) -> RuleScores:
    record = tally.record(rule)
    return RuleScores(
        rule=rule,
        decisions=decisions,
        coverage=record.holds / record.texts,
        precision=record.right / record.holds if record.holds else None,
    )
