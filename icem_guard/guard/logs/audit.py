"""The audit log: one JSON line for each decision."""

import json
import os
import threading
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from inspect import iscoroutinefunction
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeAlias

from filelock import FileLock

from icem_guard.compute.files import file_errors
from icem_guard.errors import ICEMError
from icem_guard.logic.texts import check_text

# A model's decisions are records of version 1, and a guard's rulings of version 2.
AUDIT_VERSION = 2
# Of a prediction, only these fields are recorded.
RECORDED = {"label", "rule", "source", "equation", "concepts", "confidence", "reason", "fingerprint"}
_ROOM = 65_536

Record: TypeAlias = dict[str, Any]
AuditTarget: TypeAlias = str | os.PathLike[str] | Callable[[Record], object]


def with_text(record: Record, text: str) -> Record:
    try:
        return {**record, "text": check_text(text)}
    except ICEMError:  # No model could replay a text that is empty, broken, or over the limit.
        return {**record, "text": None}


def stamped(record: Record, thread: object) -> Record:
    return {
        "version": AUDIT_VERSION if "guard" in record else 1,
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "thread": None if thread is None else str(thread),
        **record,
    }


def open_audit(target: AuditTarget) -> Callable[[Record], object]:
    if isinstance(target, str | os.PathLike):
        return AuditFile(Path(target))
    if not callable(target) or iscoroutinefunction(target):
        raise ICEMError(f"'audit' must be a file's path or a plain (not async) function, not {target!r}.")
    return target


class AuditFile:
    def __init__(self, path: Path) -> None:
        self._path = path.expanduser().absolute()
        # Threads queue here, since waiting for the file lock means polling.
        self._turn = threading.Lock()
        self._append(b"")  # A path that cannot be written should fail now, and not in a conversation.

    def __call__(self, record: Record) -> None:
        self.extend([record])

    def extend(self, records: Iterable[Record]) -> None:
        self._append(b"".join(json.dumps(record, default=str).encode() + b"\n" for record in records))

    def check_room(self) -> None:
        """Raises now if the next record could not be written."""
        with file_errors(f"write the audit log {self._path}"):
            with open(self._path, "ab", buffering=0, opener=_private) as log:
                log.write(b"")
            with TemporaryFile(dir=self._path.resolve().parent) as probe:
                probe.write(bytes(_ROOM))

    def _append(self, line: bytes) -> None:
        with file_errors(f"write the audit log {self._path}"):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._turn, open(self._path, "a+b", opener=_private) as log, FileLock(f"{self._path}.lock"):
                # A writer that was killed may have left half a line, which must not swallow this one.
                if line and log.seek(0, os.SEEK_END):
                    log.seek(-1, os.SEEK_END)
                    line = line if log.read(1) == b"\n" else b"\n" + line
                log.write(line)
                log.flush()


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
