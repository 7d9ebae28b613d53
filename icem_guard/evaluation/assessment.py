"""Runs a model over labelled texts, reading each once, and gathers every measure."""

import logging
from collections import Counter
from collections.abc import Sequence
from heapq import nlargest
from typing import get_args

import numpy as np

from icem_guard.compute.progress import Progress
from icem_guard.evaluation.changes import compare_predictions
from icem_guard.evaluation.concepts import measure_concepts, wrong_cells
from icem_guard.evaluation.interventions import causal_effects, corrected_labels, correction_curve, relabeller
from icem_guard.evaluation.labels import UNDECIDED, given_labels, measure_calibration, measure_labels
from icem_guard.evaluation.results import Cause, Evaluation, Mistake
from icem_guard.evaluation.rule_records import measure_rules
from icem_guard.logic.readings import Reading
from icem_guard.model import ICEM
from icem_guard.tables.labelled import Examples

logger = logging.getLogger(__name__)

_TEXTS_AT_ONCE = 128
_MOST_CACE_ROWS = 2_000
_ERRORS_LISTED = 20


def assess(model: ICEM, examples: Examples, against: ICEM | None, progress: Progress) -> Evaluation:
    task, texts, concepts = model.task, examples.texts, examples.concepts
    if trained_on := model.reader.count_trained_on(texts):
        seen = f"{trained_on} of these {len(texts)} texts"
        logger.warning("The model was trained or validated on %s, so its scores here are too high.", seen)
    reading = _read(model, texts, "Evaluating", progress)
    predictions = model.decider.decide(reading)
    truth = np.array([task.labels.index(label) for label in examples.labels])
    given = given_labels(task, predictions)
    confidence, decided = np.array([made.confidence for made in predictions]), given != UNDECIDED
    calibration_error, calibration = measure_calibration(confidence[decided], (given == truth)[decided])

    relabel, wrong = relabeller(task, model.decider, reading), wrong_cells(concepts, reading.scores)
    corrected = corrected_labels(relabel, given, concepts, wrong)
    cace_rows = np.random.default_rng(0).permutation(len(texts))[:_MOST_CACE_ROWS]

    def cause(row: int) -> Cause:
        if not decided[row] and not reading.on_topic[row]:
            return "off_topic"
        if corrected[-1][row] == truth[row]:
            return "concepts"
        return "unknown" if np.isnan(concepts[row]).any() else "rules"

    mistakes = [
        Mistake(
            index=row,
            text=texts[row],
            truth=examples.labels[row],
            prediction=predictions[row],
            cause=cause(row),
            wrong_concepts=[name for name, missed in zip(task.concepts, wrong[row], strict=True) if missed],
        )
        for row in np.flatnonzero(given != truth).tolist()
    ]
    causes = Counter(mistake.cause for mistake in mistakes)

    changes = None
    if against is not None:
        # Under another policy the same weights read a text in the same way.
        theirs = reading if against is model else _read(against, texts, "Comparing", progress)
        changes = compare_predictions(predictions, against.decider.decide(theirs), texts, examples.labels)
    book = [entry.rule for entry in model.rules() if entry.source != "banned"]
    return Evaluation(
        task=task.name,
        fingerprint=model.fingerprint,
        rows=len(texts),
        trained_on=trained_on,
        **measure_labels(task, truth, given),
        calibration_error=calibration_error,
        calibration=calibration,
        **measure_concepts(task, concepts, reading.scores),
        corrections=[] if np.isnan(concepts).all() else correction_curve(truth, corrected),
        cace=causal_effects(task, relabel, cace_rows),
        cace_rows=len(cace_rows),
        **measure_rules(task, truth, predictions, book),
        error_causes={name: causes[name] for name in get_args(Cause)},
        confident_errors=nlargest(_ERRORS_LISTED, mistakes, key=lambda made: made.prediction.confidence),
        changes=changes,
    )


def _read(model: ICEM, texts: Sequence[str], stage: str, progress: Progress) -> Reading:
    chunks = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        progress(stage, start, len(texts))
        chunks.append(model.overlay.read(texts[start : start + _TEXTS_AT_ONCE]))
    progress(stage, len(texts), len(texts))
    return Reading.joined(chunks)
