"""Runs a model over labelled texts, reading each once, and gathers every measure."""

import logging
from collections import Counter
from collections.abc import Callable
from heapq import nlargest

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.progress import Progress
from icem_guard.evaluation.changes import compare_predictions
from icem_guard.evaluation.concepts import measure_concepts, wrong_cells
from icem_guard.evaluation.interventions import (
    causal_effects,
    corrected_labels,
    correction_curve,
    relabeller,
    rescorer,
    score_effects,
)
from icem_guard.evaluation.labels import (
    UNDECIDED,
    confidence_curve,
    given_labels,
    measure_calibration,
    measure_labels,
)
from icem_guard.evaluation.results import Cause, Evaluation, Measures, Mistake
from icem_guard.evaluation.rule_records import measure_rules
from icem_guard.logic.decider import OFF_TOPIC, PARTLY_UNREAD, UNREAD, UNSURE
from icem_guard.logic.missing_concepts import Gap, find_gaps
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import Task
from icem_guard.model import ICEM
from icem_guard.tables.labelled import Examples

logger = logging.getLogger(__name__)

_TEXTS_AT_ONCE = 128
_MOST_CACE_ROWS = 2_000
_ERRORS_LISTED = 20
# These are counted even when no error has them.
_USUAL_CAUSES = ("concepts", "rules", "off_topic", "unknown")
_CAUSES_BY_REASON: dict[str, Cause] = {
    OFF_TOPIC: "off_topic",
    UNREAD: "unread",
    PARTLY_UNREAD: "unread",
    UNSURE: "unsure",
}


def assess(model: ICEM, examples: Examples, against: ICEM | None, progress: Progress) -> Evaluation:
    task, texts, concepts = model.task, examples.texts, examples.concepts
    if trained_on := int(model.reader.was_trained_on(texts).sum()):
        seen = f"{trained_on} of these {len(texts)} texts"
        logger.warning("The model was trained or validated on %s, so its scores here are too high.", seen)
    own = _in_chunks(lambda rows: model.reader.read(texts[rows]), len(texts), "Evaluating", progress)
    unshifted = _extended(model, texts, own, progress)
    measures = measure_concepts(task, concepts, unshifted.scores, model.overlay.thresholds)
    if task.labels:
        reading = model.overlay.shifted(unshifted)
        predictions = model.decider.decide(reading)
        measures |= _measure_decisions(model, examples, reading, predictions)
        if against is not None:
            # Under another policy the same weights read a text in the same way.
            if against.reader is not model.reader:
                own = _in_chunks(
                    lambda rows: against.reader.read(texts[rows]), len(texts), "Comparing", progress
                )
            theirs = against.decider.decide(against.overlay.shifted(_extended(against, texts, own, progress)))
            measures["changes"] = compare_predictions(predictions, theirs, texts, examples.labels)
    return Evaluation(
        task=task.name, fingerprint=model.fingerprint, rows=len(texts), trained_on=trained_on, **measures
    )


def gaps_in(model: ICEM, examples: Examples, progress: Progress) -> tuple[list[Gap], Array]:
    """The groups in which a concept is missing, and which of the rows are in them."""
    task, texts = model.task, examples.texts
    reading = _in_chunks(lambda rows: model.overlay.read(texts[rows]), len(texts), "Reading", progress)
    gaps = _gaps(model, examples, reading, given_labels(task, model.decider.decide_however_unsure(reading)))
    patterns = [[name in gap.concepts for name in task.concepts] for gap in gaps]
    return gaps, np.array([row in patterns for row in (reading.scores > TRUE_ABOVE).tolist()])


def _measure_decisions(
    model: ICEM, examples: Examples, reading: Reading, predictions: list[Prediction]
) -> Measures:
    task, texts, concepts = model.task, examples.texts, examples.concepts
    truth, given = _true_labels(task, examples), given_labels(task, predictions)
    confidence, decided = np.array([made.confidence for made in predictions]), given != UNDECIDED
    calibration_error, calibration = measure_calibration(confidence[decided], (given == truth)[decided])
    unsure_too = model.decider.decide_however_unsure(reading) if model.policy.min_confidence else predictions

    relabel, wrong = relabeller(task, model.decider, reading), wrong_cells(concepts, reading.scores)
    corrected = corrected_labels(relabel, given, concepts, wrong)
    cace_rows = np.random.default_rng(0).permutation(len(texts))[:_MOST_CACE_ROWS]

    def cause(row: int) -> Cause:
        for opening, named in _CAUSES_BY_REASON.items():
            if (predictions[row].reason or "").startswith(opening):
                return named
        if corrected[-1][row] == truth[row]:
            return "concepts"
        return "unknown" if np.isnan(concepts[row]).any() else "rules"

    mistakes = [
        Mistake(
            index=row,
            text=texts[row],
            truth=task.labels[truth[row]],
            prediction=predictions[row],
            cause=cause(row),
            wrong_concepts=[name for name, missed in zip(task.concepts, wrong[row], strict=True) if missed],
        )
        for row in np.flatnonzero(given != truth).tolist()
    ]
    book = [entry.rule for entry in model.rules() if entry.source != "banned"]
    return {
        **measure_labels(task, truth, given),
        "black_box_accuracy": (reading.black_box == truth).mean() if (reading.black_box >= 0).any() else None,
        "calibration_error": calibration_error,
        "calibration": calibration,
        "confidence_curve": confidence_curve(task, truth, unsure_too),
        "corrections": [] if np.isnan(concepts).all() else correction_curve(truth, corrected),
        "cace": causal_effects(task, relabel, cace_rows),
        "cace_score": score_effects(task, rescorer(model.decider, reading), cace_rows),
        "cace_rows": len(cace_rows),
        **measure_rules(task, truth, predictions, book),
        "error_causes": dict.fromkeys(_USUAL_CAUSES, 0) | Counter(mistake.cause for mistake in mistakes),
        "confident_errors": nlargest(_ERRORS_LISTED, mistakes, key=lambda made: made.prediction.confidence),
        "gaps": _gaps(model, examples, reading, given_labels(task, unsure_too)),
    }


def _gaps(model: ICEM, examples: Examples, reading: Reading, given: Array) -> list[Gap]:
    # No further concept would help a text that is turned away.
    truth = np.where(reading.on_topic & (reading.legible > 0), _true_labels(model.task, examples), -1)
    return find_gaps(model.task, examples.texts, reading.scores > TRUE_ABOVE, truth, given, reading.black_box)


def _true_labels(task: Task, examples: Examples) -> Array:
    return np.array([-1 if label is None else task.labels.index(label) for label in examples.labels])


def _extended(model: ICEM, texts: list[str], own: Reading, progress: Progress) -> Reading:
    def extend(rows: slice) -> Reading:
        return model.overlay.extended(texts[rows], own.select(np.arange(len(texts))[rows]))

    return (
        _in_chunks(extend, len(texts), "Reading added concepts", progress) if model.policy.concepts else own
    )


def _in_chunks(read: Callable[[slice], Reading], texts: int, stage: str, progress: Progress) -> Reading:
    chunks = []
    for start in range(0, texts, _TEXTS_AT_ONCE):
        progress(stage, start, texts)
        chunks.append(read(slice(start, start + _TEXTS_AT_ONCE)))
    progress(stage, texts, texts)
    return Reading.joined(chunks)
