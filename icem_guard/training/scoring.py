"""A model's record on rows that its networks and its rules were not fitted to."""

import logging
from collections.abc import Sequence

import numpy as np
from scipy.stats import binomtest

from icem_guard.compute.arrays import Array, fit_logistic
from icem_guard.compute.progress import Progress, in_even_steps
from icem_guard.logic.calibration import DECIMALS
from icem_guard.logic.decider import Chooser, Decider
from icem_guard.logic.missing_concepts import GAP_ADVICE, find_gaps, gap_lines
from icem_guard.logic.parts import Network, Parts
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.tally import count_patterns, grades_of
from icem_guard.logic.task import Task
from icem_guard.logic.wording import printable
from icem_guard.reading.reader import Reader

logger = logging.getLogger(__name__)

FEWEST_SCORED_ROWS = 20
_FOLDS = 5
_RESAMPLES = 500
_GAPS_LOGGED = 3
_UNCALIBRATED = Network.model_fields["confidence"].default

# By name: a score, and its 95% interval if it has one.
Measured = dict[str, tuple[float, tuple[float, float] | None]]


def read_rows(reader: Reader, texts: Sequence[str], progress: Progress, stage: str) -> Reading:
    return Reading.joined(list(in_even_steps(lambda some: [reader.read(some)], texts, progress, stage)))


def with_record(
    parts: Parts, head: Chooser | None, reading: Reading, labels: Array, concept_truth: Array
) -> Parts:
    """With the tally, the confidence and the scores. A label of -1 and a concept of NaN are unknown."""
    rows, marked = np.flatnonzero(labels >= 0), ~np.isnan(concept_truth).all(axis=1)
    labelled, measured = reading.select(rows), Measured()
    parts = _with_tally(parts, labelled, labels[rows])
    if head and len(rows):
        parts = _with_confidence(parts, head, labelled, labels[rows])
    if len(rows) >= FEWEST_SCORED_ROWS:
        measured |= _label_scores(Decider(parts, head), labelled, labels[rows])
    if marked.sum() >= FEWEST_SCORED_ROWS:
        measured |= _concept_scores(reading.scores[marked], concept_truth[marked])
    if not measured:
        known = max(len(rows), marked.sum())
        reason = (
            f"A score needs {FEWEST_SCORED_ROWS} labelled rows that nothing was fitted to, and this model "
            f"had {known or 'none'}. Label more rows, or measure it with `icem-guard evaluate`."
        )
        return parts.updated(scores={}, intervals={}, unscored=reason)
    scores = {name: round(float(value), DECIMALS) for name, (value, _) in measured.items()}
    intervals = {
        name: tuple(round(float(bound), DECIMALS) for bound in bounds)
        for name, (_, bounds) in measured.items()
        if bounds
    }
    counted = float(len(rows) if "accuracy" in measured else marked.sum())
    return parts.updated(scores={"validation_rows": counted, **scores}, intervals=intervals, unscored=None)


def log_gaps(
    parts: Parts, head: Chooser | None, texts: Sequence[str], reading: Reading, labels: Array
) -> None:
    """If a black box does better than the model on these rows, says where."""
    if (known := labels >= 0).sum() < FEWEST_SCORED_ROWS:
        return
    given = _given(parts.task, Decider(parts, head).decide(reading))
    if (reading.black_box == labels)[known].sum() <= (given == labels)[known].sum():
        return
    if gaps := find_gaps(parts.task, texts, reading.scores > TRUE_ABOVE, labels, given, reading.black_box):
        logger.info("\n".join(map(printable, [*gap_lines(gaps[:_GAPS_LOGGED]), GAP_ADVICE])))
    if (network := parts.manifest.network) and parts.group("adapter") and not network.encoder.in_context:
        logger.info("If the concepts judge whole texts, and not single sentences, try --in-context.")


def _with_tally(parts: Parts, reading: Reading, labels: Array) -> Parts:
    grades = grades_of(parts.manifest.book)
    return parts.updated(
        tally=count_patterns(reading.scores, labels, parts.task, grades),
        grades=grades,
        tally_is_inherited=False,
    )


def _with_confidence(parts: Parts, head: Chooser, reading: Reading, labels: Array) -> Parts:
    assert parts.manifest.network is not None
    signals, right = [], []
    # A rule's precision is a signal, so it is counted without the rows that it is to foretell.
    for fold in range(min(_FOLDS, len(labels))):
        rows = np.arange(len(labels)) % _FOLDS == fold
        others = _with_tally(parts, reading.select(~rows), labels[~rows])
        choices = Decider(others, head).choices(reading.select(rows))
        for choice, label, on_topic in zip(choices, labels[rows], reading.on_topic[rows], strict=True):
            if choice and on_topic:
                signals.append(choice.signals)
                right.append(choice.label == parts.task.labels[label])
    fit = fit_logistic(
        np.reshape(signals, (-1, 4)), np.array(right, dtype=float), _UNCALIBRATED, strength=4.0
    )
    # Chance on a few rows must not make a doubtful or contested decision look the surer for it.
    confidence = (max(float(fit[0]), 0.0), max(float(fit[1]), 0.0), min(float(fit[2]), 0.0), float(fit[3]))
    return parts.updated(network=parts.manifest.network.model_copy(update={"confidence": confidence}))


def _label_scores(decider: Decider, reading: Reading, labels: Array) -> Measured:
    predictions = decider.decide(reading)
    given, present = _given(decider.task, predictions), np.unique(labels)
    measured: Measured = {
        "accuracy": _share(given == labels),
        "macro_f1": _f1(labels[:, None] == present, given[:, None] == present),
        "undecided": ((given < 0).mean(), None),
        "commonest_label": (np.bincount(labels).max() / len(labels), None),
        "contested": (float(np.mean([bool(prediction.rivals) for prediction in predictions])), None),
    }
    if (reading.black_box >= 0).any():
        measured["black_box_accuracy"] = _share(reading.black_box == labels)
    return measured


def _concept_scores(scores: Array, truth: Array) -> Measured:
    known = ~np.isnan(truth)
    true, found = truth > TRUE_ABOVE, (scores > TRUE_ABOVE) & known
    measured: Measured = {"concept_accuracy": ((true == found)[known].mean(), None)}
    if true.any():
        measured["concept_micro_f1"] = _f1(true, found, pooled=True)
        measured["concept_mean_f1"] = _f1(true, found)
    return measured


def _given(task: Task, predictions: Sequence[Prediction]) -> Array:
    return np.array([task.labels.index(made.label) if made.label else -1 for made in predictions])


def _share(right: Array) -> tuple[float, tuple[float, float]]:
    """With Wilson's interval, which stays wide when every one of a few rows is right."""
    low, high = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    return right.mean(), (low, high)


def _f1(true: Array, found: Array, pooled: bool = False) -> tuple[float, tuple[float, float] | None]:
    """Of (text, class) cells: pooled, or the mean over classes that occur. The interval resamples texts."""
    rows = len(true)
    drawn = np.random.default_rng(0).multinomial(rows, np.full(rows, 1 / rows), _RESAMPLES)
    samples = np.vstack([np.ones(rows), drawn])
    counts = np.array([samples @ cells for cells in (true & found, true, found)])  # (3, sample, class)
    hits, trues, founds = counts.sum(axis=2, keepdims=True) if pooled else counts
    scores = (2 * hits / np.maximum(trues + founds, 1)).sum(axis=1) / np.maximum((trues > 0).sum(axis=1), 1)
    low, high = np.percentile(scores[1:], [2.5, 97.5])
    return scores[0], (low, high) if low < high else None
