"""Scores of the labels given. A label is its index in the task, and no decision is `UNDECIDED`."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, confusion_matrix, precision_recall_fscore_support

from icem_guard.compute.arrays import Array
from icem_guard.evaluation.results import CalibrationBin, ConfidencePoint, Interval, LabelScores, Measures
from icem_guard.logic.results import Prediction
from icem_guard.logic.task import Task

UNDECIDED = -1
_RESAMPLES = 1_000
_BINS = 10
_CUTOFFS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98)


def given_labels(task: Task, predictions: Sequence[Prediction]) -> Array:
    indices = {None: UNDECIDED} | {label: index for index, label in enumerate(task.labels)}
    return np.array([indices[prediction.label] for prediction in predictions], dtype=int)


def measure_labels(task: Task, truth: Array, given: Array) -> Measures:
    indices, decided = list(range(len(task.labels))), given != UNDECIDED
    confusion = confusion_matrix(truth, given, labels=[*indices, UNDECIDED])[:-1]
    precision, recall, f1, rows = precision_recall_fscore_support(
        truth, given, labels=indices, zero_division=np.nan
    )
    return {
        "accuracy": accuracy_score(truth, given),
        "accuracy_interval": _share_interval(confusion.trace(), len(truth)),
        "decided_accuracy": accuracy_score(truth[decided], given[decided]) if decided.any() else None,
        "majority_accuracy": rows.max() / len(truth),
        "macro_f1": f1[rows > 0].mean(),
        "macro_f1_interval": _macro_f1_interval(confusion),
        "undecided": (~decided).mean(),
        "labels": {
            label: LabelScores(
                rows=rows[index],
                precision=_defined(precision[index]),
                recall=_defined(recall[index]),
                recall_interval=_share_interval(confusion[index, index], rows[index]),
                f1=_defined(f1[index]),
            )
            for index, label in enumerate(task.labels)
        },
        "confusion": confusion.tolist(),
    }


def measure_calibration(confidence: Array, right: Array) -> tuple[float | None, list[CalibrationBin]]:
    """The expected calibration error over ten bins of equal width, and the bins that are not empty."""
    places = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    bins = [
        CalibrationBin(rows=rows.sum(), confidence=confidence[rows].mean(), accuracy=right[rows].mean())
        for rows in (places == place for place in np.unique(places))
    ]
    gaps = sum(part.rows * abs(part.accuracy - part.confidence) for part in bins)
    return gaps / len(right) if bins else None, bins


def confidence_curve(task: Task, truth: Array, predictions: Sequence[Prediction]) -> list[ConfidencePoint]:
    """What each `min_confidence` would do to predictions that were made with none."""
    given, confidence = given_labels(task, predictions), np.array([made.confidence for made in predictions])
    points = []
    for least in _CUTOFFS:
        decided = (given != UNDECIDED) & (confidence >= least)
        accuracy = (given == truth)[decided].mean() if decided.any() else None
        points.append(ConfidencePoint(min_confidence=least, decided=decided.mean(), accuracy=accuracy))
    return points


def _share_interval(right: int, rows: int) -> Interval | None:
    """Wilson's, which stays wide when every one of a few rows is right."""
    if not rows:
        return None
    low, high = binomtest(int(right), int(rows)).proportion_ci(method="wilson")
    return float(low), float(high)


def _macro_f1_interval(confusion: Array) -> Interval | None:
    """From resampled rows, or None if they never differ. Drawing rows is drawing the matrix's cells."""
    total = confusion.sum()
    drawn = np.random.default_rng(0).multinomial(total, confusion.ravel() / total, _RESAMPLES)
    matrices = drawn.reshape(_RESAMPLES, *confusion.shape)
    right = matrices.diagonal(axis1=1, axis2=2)
    rows, given = matrices.sum(axis=2), matrices.sum(axis=1)[:, :-1]
    present = np.where(rows > 0, rows, np.nan)
    low, high = np.percentile(np.nanmean(2 * right / (present + given), axis=1), [2.5, 97.5])
    return (float(low), float(high)) if low < high else None


def _defined(score: float) -> float | None:
    return None if np.isnan(score) else float(score)
