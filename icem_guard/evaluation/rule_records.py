"""How far the rules that a model shows can be trusted, judged on the concepts that it shows."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.evaluation.results import RuleMeasures, RuleScores
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.logic.tally import Tally, count_patterns
from icem_guard.logic.task import Task

_WEAK_BELOW = 0.5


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
        return RuleMeasures(contested=contested, rules=rules)
    holds = [
        made.rule.holds(made.concepts) and made.rule.label == made.label for made in predictions if made.rule
    ]
    # The paper's head can show a rule that holds on no text at all. That one is never right.
    precision = np.repeat([rule.precision or 0.0 for rule in rules], [rule.decisions for rule in rules])
    return RuleMeasures(
        contested=contested,
        rule_holds=float(np.mean(holds)),
        rule_precision=precision.mean(),
        weak_rule_decisions=(precision < _WEAK_BELOW).mean(),
        rules=rules,
    )


def _rule_scores(rule: Rule, decisions: int, tally: Tally) -> RuleScores:
    coverage, precision, _ = tally.record(rule)
    return RuleScores(rule=rule, decisions=decisions, coverage=coverage or 0.0, precision=precision)
