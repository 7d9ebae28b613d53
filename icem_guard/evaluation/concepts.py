"""Scores of the concepts found, on the cells where the data has a value."""

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

from icem_guard.compute.arrays import Array
from icem_guard.evaluation.labels import measure_calibration
from icem_guard.evaluation.results import ConceptScores, Measures
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import Task


def wrong_cells(truth: Array, scores: Array) -> Array:
    return np.asarray(~np.isnan(truth) & ((scores > TRUE_ABOVE) != (truth > TRUE_ABOVE)))


def measure_concepts(task: Task, truth: Array, scores: Array) -> Measures:
    known, true, found = ~np.isnan(truth), truth > TRUE_ABOVE, scores > TRUE_ABOVE
    concepts = {
        name: _concept_scores(true[rows, column], found[rows, column])
        for column, (name, rows) in enumerate(zip(task.concepts, known.T, strict=True))
        if rows.any()
    }
    return {
        "concept_accuracy": accuracy_score(true[known], found[known]) if concepts else None,
        "concept_macro_f1": np.mean([concept.macro_f1 for concept in concepts.values()])
        if concepts
        else None,
        "concept_calibration_error": measure_calibration(scores[known], true[known])[0],
        "concepts": concepts,
    }


def _concept_scores(true: Array, found: Array) -> ConceptScores:
    return ConceptScores(
        rows=len(true),
        accuracy=accuracy_score(true, found),
        macro_f1=f1_score(true, found, average="macro"),
        majority_accuracy=max(true.mean(), 1 - true.mean()),
    )
