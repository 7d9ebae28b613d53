"""`icem-guard annotate`."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from icem_guard.cli import options
from icem_guard.cli.table_jobs import Fields, Job, engine_from, run_job
from icem_guard.compute.arrays import Array, logit
from icem_guard.compute.caches import digest
from icem_guard.compute.progress import bars_or
from icem_guard.errors import ICEMError
from icem_guard.evaluation.batches import annotate_each
from icem_guard.logic.calibration import Scaling, fit_concept_scaling
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import Task
from icem_guard.logic.texts import each_checked
from icem_guard.logic.wording import percent
from icem_guard.reading.annotators import DEFAULT_ANNOTATOR, Annotator, load_annotator
from icem_guard.tables.labelled import checked_rows, concept_values, open_texts, row_texts
from icem_guard.tables.results import ResultColumns
from icem_guard.tables.table import Table

logger = logging.getLogger(__name__)


def annotate(
    task: options.TaskArgument,
    file: options.FileArgument,
    out: options.OutOption = None,
    annotator: options.AnnotatorOption = None,
    calibrate: Annotated[
        Path | None, Option(help="Other texts with concept labels, to calibrate on. A small LLM needs it.")
    ] = None,
    resume: options.ResumeOption = False,
    text_column: options.TextColumnOption = None,
    encoding: options.EncodingOption = None,
    device: options.DeviceOption = None,
    engine: options.EngineOption = "local",
    workers: options.WorkersOption = 2,
    ray_address: options.RayAddressOption = None,
) -> None:
    """Score a task's concepts in every text, with no training. Answers are cached."""
    ray, loaded = engine_from(engine, workers, ray_address), Task.load(task)
    table, column = open_texts(file, loaded, text_column, encoding)
    known = concept_values(table, loaded)
    for row in table:
        known(row)  # A bad cell should stop the run now, not after an hour.
    name = options.for_workers(annotator or DEFAULT_ANNOTATOR)
    scaling = Scaling.identity(len(loaded.concepts))
    if calibrate:
        scaling = _fit(
            loaded, *open_texts(calibrate, loaded, text_column, encoding), load_annotator(name, device)
        )
    job = Job(
        stage="Annotating",
        rows_at_once=32,
        load=partial(_load, loaded, name, device, scaling),
        columns=ResultColumns(["reason"], loaded.concepts),
        identity={
            "task": digest(loaded.to_yaml()),
            "annotator": name,
            "calibration": scaling.model_dump_json(),
        },
    )
    # For each concept: how many rows have each pair of (label, answer).
    counts, failed = np.zeros((len(loaded.concepts), 2, 2), dtype=int), 0
    for row, fields in run_job(job, table, file, column, out, resume, ray):
        failed += fields["reason"] is not None
        for concept, (truth, score) in enumerate(zip(known(row), fields["concepts"].values(), strict=False)):
            if not np.isnan(truth):
                counts[concept, int(truth), int(score > TRUE_ABOVE)] += 1
    _report_agreement(list(loaded.concepts), counts)
    if failed:
        logger.warning("%d rows could not be annotated. Each gives its reason, and has no scores.", failed)


def _fit(task: Task, table: Table, column: str, annotator: Annotator) -> Scaling:
    known = concept_values(table, task)
    rows = [row for row in checked_rows(table, task) if not np.isnan(known(row)).all()]
    if not rows:
        raise ICEMError(f"{table.name} has no concept labels to calibrate on.")
    texts, truth = row_texts(table, rows, column), np.array([known(row) for row in rows])
    with bars_or(None) as progress:
        scores, failures = annotate_each(annotator, task, texts, ~np.isnan(truth), progress)
    for index, error in failures.items():
        raise ICEMError(f"{table.name}, row {rows[index].number}: {error}")
    return fit_concept_scaling(logit(scores), truth)


def _load(task: Task, name: str, device: str | None, scaling: Scaling) -> Callable[[list[str]], list[Fields]]:
    annotator = load_annotator(name, device)

    def score(texts: list[str]) -> list[list[float] | ICEMError]:
        raw, failures = annotate_each(annotator, task, texts)
        return [failures.get(row, scores) for row, scores in enumerate(scaling.scores(logit(raw)).tolist())]

    def fields(scores: list[float] | ICEMError) -> Fields:
        if isinstance(scores, ICEMError):
            return {"concepts": {}, "reason": str(scores)}
        return {"concepts": dict(zip(task.concepts, scores, strict=True)), "reason": None}

    return lambda texts: list(map(fields, each_checked(score, texts)))


def _report_agreement(names: Sequence[str], counts: Array) -> None:
    if counts.any():
        logger.info("Agreement with the file's concept labels:")
    for name, cells in [*zip(names, counts, strict=True), ("all", counts.sum(axis=0))]:
        if total := cells.sum():
            f1 = 2 * cells[1, 1] / max(total - cells[0, 0] + cells[1, 1], 1)
            accuracy = percent(cells.trace() / total)
            logger.info("  %-24s accuracy %s, F1 %s, on %d labels", name, accuracy, percent(f1), total)
