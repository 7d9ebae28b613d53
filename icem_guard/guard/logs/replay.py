"""Runs what an audit log holds through another model, policy or guard."""

import logging
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from icem_guard.compute.devices import chunked
from icem_guard.compute.files import file_errors
from icem_guard.errors import ICEMError, first_problem
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.audit import AUDIT_VERSION
from icem_guard.guard.ruling.judgement import ruling_of
from icem_guard.guard.ruling.results import Ruling
from icem_guard.logic.results import Prediction, Result
from icem_guard.model import ICEM

logger = logging.getLogger(__name__)

_RECORDS_AT_ONCE = 512


class _Logged(Result):
    """The fields of a record that a replay needs."""

    time: str
    thread: str | None
    stage: str
    label: str | None
    rule: str | None
    action: str
    fingerprint: str
    text: str | None = None


class LoggedLabel(_Logged):
    task: str

    @property
    def owner(self) -> str:
        return f"the task '{self.task}'"


class LoggedFinding(Result):
    label: str
    rule: str
    action: str
    shadow: bool = False


class LoggedRuling(_Logged):
    guard: str
    findings: list[LoggedFinding]
    messages: list[dict[str, Any]] | None = None
    given: dict[str, Any] = Field(default_factory=dict)
    now: str | None = None
    retried: tuple[str, ...] = ()
    shadow: bool = False

    @property
    def owner(self) -> str:
        return f"the guard '{self.guard}'"


class Changed(Result):
    line: int
    before: LoggedLabel | LoggedRuling
    after: Prediction | Ruling


class Replay(NamedTuple):
    replayed: int
    changed: list[Changed]


class _Versioned(BaseModel):
    version: int


def replay_log(source: ICEM | Guard, log: Path) -> Replay:
    """The logged decisions of a model's task, or of a guard's name, that would now come out otherwise."""
    owner = f"the guard '{source.name}'" if isinstance(source, Guard) else f"the task '{source.task.name}'"
    changed: list[Changed] = []
    replayed, textless, others = 0, 0, set()
    for chunk in chunked(_decisions(log), _RECORDS_AT_ONCE):
        others |= {record.owner for _, record in chunk} - {owner}
        own = {line: record for line, record in chunk if record.owner == owner}
        readable = {line: record for line, record in own.items() if record.text is not None}
        changed += _rulings(source, readable) if isinstance(source, Guard) else _labels(source, readable)
        replayed, textless = replayed + len(readable), textless + len(own) - len(readable)
    named = ", ".join(sorted(others))
    if not replayed and textless:
        raise ICEMError(f"{log} holds no texts, so it cannot be replayed. Give the guard audit_text=True.")
    if not replayed:
        found = f" It has those of {named}." if others else ""
        raise ICEMError(f"{log} holds no decisions of {owner}.{found}")
    if textless:
        logger.warning("Left out %d decisions that have no text.", textless)
    if others:
        logger.warning("Left out the decisions of %s.", named)
    return Replay(replayed, changed)


def _labels(model: ICEM, records: dict[int, Any]) -> Iterator[Changed]:
    predictions = model.predict([record.text for record in records.values()])
    for (line, before), after in zip(records.items(), predictions, strict=True):
        if after.label != before.label:
            yield Changed(line=line, before=before, after=after)


def _rulings(guard: Guard, records: dict[int, Any]) -> Iterator[Changed]:
    for line, before in records.items():
        definition = guard.definition
        known = {*definition.concepts, *definition.given_values}
        try:
            given = definition.given(
                {key: own for key, own in before.given.items() if key in known}, before.now or before.time
            )
            after = ruling_of(
                guard.judgements(before.messages or [], replace(given, retried=frozenset(before.retried)))
            )
        except ICEMError as error:
            raise ICEMError(f"The record on line {line} is damaged. {error}") from None
        if _outcomes(after, before.shadow) != _outcomes(before, before.shadow):
            yield Changed(line=line, before=before, after=after)


def _outcomes(ruling: Ruling | LoggedRuling, shadow: bool) -> set[tuple[str, str, bool]]:
    """In shadow mode a record does not say which rules were shadows of their own."""
    return {(finding.label, finding.action, shadow or finding.shadow) for finding in ruling.findings}


def _decisions(log: Path) -> Iterator[tuple[int, LoggedLabel | LoggedRuling]]:
    with file_errors(f"read {log}"), log.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            record = _read(line.removeprefix(BOM_UTF8), f"{log}, line {number}") if line.strip() else None
            # A person's answer follows the line of the decision that asked for it.
            if record and record.action not in ("approve", "reject", "respond"):
                yield number, record


def _read(line: bytes, place: str) -> LoggedLabel | LoggedRuling | None:
    try:
        version = _Versioned.model_validate_json(line).version
        if version > AUDIT_VERSION:
            raise ICEMError(
                f"{place} has format version {version}, and this release reads up to {AUDIT_VERSION}. "
                "Upgrade icem-guard."
            )
        return (
            LoggedLabel.model_validate_json(line) if version == 1 else LoggedRuling.model_validate_json(line)
        )
    except ValidationError as error:
        # One line cut short by a crash should not make the rest unusable.
        logger.warning("%s is not an audit record, and is left out: %s.", place, first_problem(error))
        return None
