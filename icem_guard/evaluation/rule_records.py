"""How far the rules that a model shows can be trusted, judged on the concepts that it shows."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.evaluation.results import Measures, RuleScores
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import Rule
from icem_guard.logic.tally import Tally, count_patterns, grades_of
from icem_guard.logic.task import Task

_WEAK_BELOW = 0.5


def measure_rules(
    task: Task, truth: Array, predictions: Sequence[Prediction], book: Sequence[Rule]
) -> Measures:
    """Covers the rules that were shown, most used first, and then the rest of the book."""
    found = np.array([list(prediction.concepts.values()) for prediction in predictions])
    shown = Counter(prediction.rule for prediction in predictions if prediction.rule)
    grades = grades_of([*shown, *book])
    tally = Tally(count_patterns(found, truth, task, grades), task, grades)
    labelled = zip(predictions, truth, strict=True)
    right = Counter(made.rule for made, label in labelled if made.label == task.labels[label])
    rules = []
    for rule in dict.fromkeys([*(rule for rule, _ in shown.most_common()), *book]):
        record, decisions = tally.record(rule), shown[rule]
        scores = RuleScores(
            rule=rule,
            decisions=decisions,
            coverage=record.coverage or 0.0,
            precision=record.precision,
            decision_precision=right[rule] / decisions if decisions else None,
        )
        rules.append(scores)
    holds = [
        made.rule.holds(made.concepts) and made.rule.label == made.label for made in predictions if made.rule
    ]
    # The paper's head can show a rule that holds on no text at all. That one is never right.
    precision = np.repeat([rule.precision or 0.0 for rule in rules], [rule.decisions for rule in rules])
    return {
        "contested": np.mean([bool(prediction.rivals) for prediction in predictions]),
        "rule_holds": np.mean(holds) if shown else None,
        "rule_precision": precision.mean() if shown else None,
        "weak_rule_decisions": (precision < _WEAK_BELOW).mean() if shown else None,
        "rules": rules,
    }
