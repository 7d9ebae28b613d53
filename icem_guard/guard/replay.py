"""Runs the texts of an audit log through another model or policy."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from icem_guard.compute.devices import chunked
from icem_guard.compute.files import file_errors
from icem_guard.errors import ICEMError, first_problem
from icem_guard.guard.audit import AUDIT_VERSION
from icem_guard.logic.results import Prediction, Result
from icem_guard.model import ICEM

logger = logging.getLogger(__name__)

_RECORDS_AT_ONCE = 512


class Logged(Result):
    """The fields of a record that a replay needs."""

    time: str
    thread: str | None
    task: str
    stage: str
    label: str | None
    rule: str | None
    action: str
    fingerprint: str
    text: str | None = None


class Changed(Result):
    line: int
    before: Logged
    after: Prediction


class Replay(NamedTuple):
    replayed: int
    changed: list[Changed]


class _Versioned(BaseModel):
    version: int


def replay_log(model: ICEM, log: Path) -> Replay:
    """The decisions of `model`'s task in the log to which `model` gives another label."""
    replayed, textless, changed, others = 0, 0, [], set()
    for chunk in chunked(_decisions(log), _RECORDS_AT_ONCE):
        others |= {record.task for _, record in chunk} - {model.task.name}
        own = [(line, record) for line, record in chunk if record.task == model.task.name]
        readable = [(line, record, record.text) for line, record in own if record.text]
        predictions = model.predict([text for _, _, text in readable])
        for (line, before, _), after in zip(readable, predictions, strict=True):
            if after.label != before.label:
                changed.append(Changed(line=line, before=before, after=after))
        replayed, textless = replayed + len(readable), textless + len(own) - len(readable)
    tasks = ", ".join(sorted(others))
    if not replayed and textless:
        raise ICEMError(f"{log} holds no texts, so it cannot be replayed. Give the guard audit_text=True.")
    if not replayed:
        found = f" Its tasks are: {tasks}." if others else ""
        raise ICEMError(f"{log} holds no decisions of the task '{model.task.name}'.{found}")
    if textless:
        logger.warning("Left out %d decisions that have no text.", textless)
    if others:
        logger.warning("Left out the decisions of other tasks: %s.", tasks)
    return Replay(replayed, changed)


def _decisions(log: Path) -> Iterator[tuple[int, Logged]]:
    with file_errors(f"read {log}"), log.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            record = _read(line, f"{log}, line {number}") if line.strip() else None
            # A person's answer follows the line of the decision that asked for it.
            if record and record.action not in ("approve", "reject", "respond"):
                yield number, record


def _read(line: bytes, place: str) -> Logged | None:
    try:
        version = _Versioned.model_validate_json(line).version
        if version > AUDIT_VERSION:
            raise ICEMError(
                f"{place} has format version {version}, and this release reads up to {AUDIT_VERSION}. "
                "Upgrade icem-guard."
            )
        return Logged.model_validate_json(line)
    except ValidationError as error:
        # One line cut short by a crash should not make the rest unusable.
        logger.warning("%s is not an audit record, and is left out: %s.", place, first_problem(error))
        return None
