"""`icem-guard predict`."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Annotated

from typer import Option

from icem_guard.cli import options
from icem_guard.cli.table_jobs import Fields, Job, engine_from, run_job
from icem_guard.evaluation.batches import PREDICTION_COLUMNS, predict_each
from icem_guard.logic.policy import Policy
from icem_guard.model import ICEM
from icem_guard.tables.labelled import open_texts
from icem_guard.tables.results import ResultColumns


def predict(
    model: options.ModelArgument,
    file: options.FileArgument,
    out: options.OutOption = None,
    resume: options.ResumeOption = False,
    policy: options.PolicyOption = None,
    evidence: Annotated[
        bool, Option("--evidence", help="Add each true concept's spans. It is slower.")
    ] = False,
    text_column: options.TextColumnOption = None,
    encoding: options.EncodingOption = None,
    device: options.DeviceOption = None,
    engine: options.EngineOption = "local",
    workers: options.WorkersOption = 2,
    ray_address: options.RayAddressOption = None,
) -> None:
    """Decide on every text in a file. A row that cannot be decided says why."""
    ray = engine_from(engine, workers, ray_address)
    loaded = ICEM.load(model, policy, device=device)
    table, column = open_texts(file, loaded.task, text_column, encoding)
    on_ray = partial(_load, options.for_workers(model), loaded.policy, device, evidence)
    fields = [*PREDICTION_COLUMNS, "evidence", "more_evidence"] if evidence else PREDICTION_COLUMNS
    job = Job(
        stage="Predicting",
        rows_at_once=16 if loaded.reader.annotator else 256,
        load=on_ray if ray else lambda: partial(_decide, loaded, evidence),
        columns=ResultColumns(fields, loaded.task.concepts),
        identity={"model or policy": loaded.fingerprint},
    )
    deque(run_job(job, table, file, column, out, resume, ray), maxlen=0)


def _load(
    source: str, policy: Policy, device: str | None, evidence: bool
) -> Callable[[list[str]], list[Fields]]:
    return partial(_decide, ICEM.load(source, policy, device=device), evidence)


def _decide(model: ICEM, evidence: bool, texts: list[str]) -> list[Fields]:
    return [made.model_dump(mode="json") for made in predict_each(model, texts, evidence=evidence)]
