"""Scores of the concepts found, on the cells where the data has a value."""

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

from icem_guard.compute.arrays import Array
from icem_guard.evaluation.labels import measure_calibration
from icem_guard.evaluation.results import ConceptScores, Measures, ThresholdPoint
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import Task

THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def wrong_cells(truth: Array, scores: Array) -> Array:
    return np.asarray(~np.isnan(truth) & ((scores > TRUE_ABOVE) != (truth > TRUE_ABOVE)))


def measure_concepts(task: Task, truth: Array, scores: Array, thresholds: Array | None = None) -> Measures:
    """`scores` are as the model read them, before a policy's `thresholds` shift them."""
    lines = np.full(len(task.concepts), TRUE_ABOVE) if thresholds is None else thresholds
    known, true, found = ~np.isnan(truth), truth > TRUE_ABOVE, scores > lines
    concepts = {
        name: _concept_scores(true[rows, column], scores[rows, column], lines[column])
        for column, (name, rows) in enumerate(zip(task.concepts, known.T, strict=True))
        if rows.any()
    }
    return {
        "concept_accuracy": accuracy_score(true[known], found[known]) if concepts else None,
        "concept_macro_f1": _mean([concept.macro_f1 for concept in concepts.values()]),
        "concept_micro_f1": ThresholdPoint.of(true[known], found[known], TRUE_ABOVE).f1,
        "concept_mean_f1": _mean([concept.f1 or 0.0 for concept in concepts.values() if concept.true_rows]),
        "concept_calibration_error": measure_calibration(scores[known], true[known])[0],
        "concepts": concepts,
    }


def _concept_scores(true: Array, scores: Array, threshold: float) -> ConceptScores:
    return ConceptScores(
        rows=len(true),
        true_rows=true.sum(),
        accuracy=accuracy_score(true, scores > threshold),
        macro_f1=f1_score(true, scores > threshold, average="macro"),
        majority_accuracy=max(true.mean(), 1 - true.mean()),
        **dict(ThresholdPoint.of(true, scores, threshold)),
        curve=[ThresholdPoint.of(true, scores, other) for other in sorted({*THRESHOLDS, threshold})],
    )


def _mean(scores: list[float]) -> float | None:
    return float(np.mean(scores)) if scores else None
