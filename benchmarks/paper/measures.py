"""One trained method's figures, by the definitions that `icem-guard evaluate` uses."""

import numpy as np

from benchmarks.paper.trials import Outcome, Trial
from icem_guard.evaluation.concepts import measure_concepts, wrong_cells
from icem_guard.evaluation.interventions import (
    causal_effects,
    corrected_labels,
    correction_curve,
    score_effects,
)
from icem_guard.evaluation.labels import UNDECIDED, measure_calibration, measure_labels
from icem_guard.evaluation.rule_records import measure_rules


def measure(trial: Trial, outcome: Outcome) -> dict[str, float]:
    task, truth, given = trial.corpus.task, trial.corpus.labels[trial.tested], outcome.labels
    labels, concepts = measure_labels(task, truth, given), trial.corpus.examples.concepts[trial.tested]
    figures = {
        "validation_accuracy": outcome.validation_accuracy,
        "accuracy": labels["accuracy"],
        "macro_f1": labels["macro_f1"],
        "decided_accuracy": labels["decided_accuracy"],
        "undecided": labels["undecided"],
    }
    if outcome.scores is not None and outcome.relabel and trial.corpus.has_concept_labels:
        found = measure_concepts(task, concepts, outcome.scores)
        figures |= {
            "concept_accuracy": found["concept_accuracy"],
            "concept_macro_f1": found["concept_macro_f1"],
        }
        corrected = corrected_labels(outcome.relabel, given, concepts, wrong_cells(concepts, outcome.scores))
        for point in correction_curve(truth, corrected):
            figures[f"corrected {point.probability}"] = point.accuracy
        for concept, effects in causal_effects(task, outcome.relabel, np.arange(len(truth))).items():
            figures[f"cace {concept}"] = effects[task.labels[-1]]
        for concept, effects in score_effects(task, outcome.rescore, np.arange(len(truth))).items():
            figures[f"cace_score {concept}"] = effects[task.labels[-1]]
    if outcome.predictions and outcome.on_topic is not None:
        rules, decided = (
            measure_rules(task, truth, outcome.predictions, outcome.book or []),
            given != UNDECIDED,
        )
        confidence = np.array([prediction.confidence for prediction in outcome.predictions])
        figures |= {
            "off_topic": 1 - outcome.on_topic.mean(),
            "calibration_error": measure_calibration(confidence[decided], (given == truth)[decided])[0],
            "contested": rules["contested"],
            "rule_holds": rules["rule_holds"],
            "rule_precision": rules["rule_precision"],
            "weak_rule_decisions": rules["weak_rule_decisions"],
            "rules": len(rules["rules"]),
        }
    return {name: float(value) for name, value in figures.items() if value is not None}
