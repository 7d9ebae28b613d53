"""`icem-guard predict`."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Annotated

from typer import Option

from icem_guard.cli import options
from icem_guard.cli.streaming import Fields, Job, engine_from, run_job
from icem_guard.errors import ICEMError
from icem_guard.logic.policy import Policy
from icem_guard.logic.results import Prediction
from icem_guard.model import ICEM
from icem_guard.tables import open_table


def predict(
    model: options.ModelArgument,
    file: options.FileArgument,
    out: options.OutOption = None,
    resume: options.ResumeOption = False,
    policy: options.PolicyOption = None,
    evidence: Annotated[
        bool, Option("--evidence", help="Add each true concept's span. It is slower.")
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
    table = open_table(
        file, expect=[text_column] if text_column else [loaded.task.input, "text"], encoding=encoding
    )
    source = options.for_workers(model)
    job = Job(
        stage="Predicting",
        rows_at_once=16 if loaded.reader.annotator else 256,
        load=partial(_load, source, loaded.policy, device, evidence)
        if ray
        else lambda: partial(_decide, loaded, evidence),
        refused=partial(_undecided, loaded.fingerprint),
        concepts=list(loaded.task.concepts),
        columns=["label", "rule", "confidence", "reason", *(["evidence"] if evidence else [])],
        identity={"model or policy": loaded.fingerprint},
    )
    column = table.text_column(loaded.task.input, text_column)
    deque(run_job(job, table, file, column, out, resume, ray), maxlen=0)


def _load(
    source: str, policy: Policy, device: str | None, evidence: bool
) -> Callable[[list[str]], list[Fields]]:
    return partial(_decide, ICEM.load(source, policy, device=device), evidence)


def _decide(model: ICEM, evidence: bool, texts: list[str]) -> list[Fields]:
    try:
        return [prediction.model_dump(mode="json") for prediction in model.predict(texts, evidence=evidence)]
    except ICEMError as error:
        # An annotator can fail on one text, and that should cost only its own row.
        if len(texts) == 1:
            return [_undecided(model.fingerprint, str(error))]
        return [fields for text in texts for fields in _decide(model, evidence, [text])]


def _undecided(fingerprint: str, reason: str) -> Fields:
    return Prediction(
        label=None, confidence=0, concepts={}, reason=reason, fingerprint=fingerprint
    ).model_dump(mode="json")
