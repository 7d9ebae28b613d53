"""An output table that survives a killed run: rows go to a journal, which becomes the table at the end."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from icem_guard.compute.files import file_errors
from icem_guard.errors import ICEMError
from icem_guard.logic.names import find_name
from icem_guard.tables.writing import check_destination, writable_cells, write_table

logger = logging.getLogger(__name__)

JOURNAL_VERSION = 1
_OPENING = b'{"version": '
_VALUES = TypeAdapter(list[Any])


class ResumableOutput:
    """`done` is the number of rows already held; the caller skips that many and appends the rest.

    `run` names whatever else decides the results, in words for a message: {"model or policy": fingerprint}.
    """

    def __init__(
        self,
        out: Path,
        *,
        source: Path,
        user_columns: Sequence[str],
        our_columns: Sequence[str],
        run: dict[str, str],
        resume: bool,
    ) -> None:
        self._out, self.done, self._size = out, 0, 0
        self._journal = out.with_name(f"{out.name}.journal") if out.name else out
        self._columns = [*user_columns, *our_columns]
        for ours in our_columns:
            if (theirs := find_name(ours, user_columns)) is not None:
                raise ICEMError(
                    f"{source} already has a column '{theirs}', and the results would write over it. "
                    "Rename or remove that column."
                )
        with file_errors(f"use {self._journal}"):
            check_destination(out, self._columns, source)
            with source.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            self._header = {"version": JOURNAL_VERSION, "input": digest, "run": run, "columns": self._columns}
            if self._journal.exists():
                if not resume:
                    raise ICEMError(
                        f"An unfinished run left its rows in {self._journal}. "
                        "Continue it with --resume, or delete that file to start again."
                    )
                self.done = sum(1 for _ in self._rows())
                os.truncate(self._journal, self._size)
                logger.info("Resuming %s after %d rows.", out, self.done)
            elif resume:
                logger.warning("There is no unfinished run for %s, so this one starts at the first row.", out)

    def append(self, rows: Iterable[Mapping[str, Any]]) -> None:
        # Checked here so that a cell too long for Excel stops the run now, and not at its end.
        records: list[Any] = [
            list(writable_cells(self._out, self._columns, row, number).values())
            for number, row in enumerate(rows, self.done + 2)
        ]
        if not records:
            return
        lines = [f"{json.dumps(line)}\n" for line in (records if self._size else [self._header, *records])]
        with file_errors(f"use {self._journal}"):
            self._require_sole_writer()
            with self._journal.open("ab") as file:
                self._size += file.write("".join(lines).encode())
        self.done += len(records)

    def finish(self) -> None:
        with file_errors(f"use {self._journal}"):
            self._require_sole_writer()
            write_table(self._out, self._columns, self._rows() if self.done else ())
            self._journal.unlink(missing_ok=True)

    def _rows(self) -> Iterator[dict[str, Any]]:
        """Checks and measures the journal. A last line with no ending was being written when the run died."""
        self._size = 0
        with self._journal.open("rb") as file:
            for number, line in enumerate(file, 1):
                # A first line that does not open like our header is someone else's file, and must be kept.
                if not line.endswith(b"\n") and (number > 1 or _OPENING.startswith(line[: len(_OPENING)])):
                    return
                try:
                    if number == 1:
                        self._require_same_run(json.loads(line))
                    else:
                        yield dict(zip(self._columns, _VALUES.validate_python(json.loads(line)), strict=True))
                except (ValueError, KeyError, TypeError, RecursionError):
                    advice = "Delete that file to start again."
                    raise ICEMError(f"{self._journal}, line {number} is damaged. {advice}") from None
                self._size += len(line)

    def _require_same_run(self, saved: Any) -> None:
        if saved["version"] != JOURNAL_VERSION:
            raise ICEMError(
                f"{self._journal} has format version {saved['version']}, and this release reads "
                f"{JOURNAL_VERSION}. Upgrade icem-guard, or delete that file to start again."
            )
        before, now = _facts(saved), _facts(self._header)
        if changed := [name for name in before | now if before.get(name) != now.get(name)]:
            raise ICEMError(
                f"Cannot resume {self._out}: the {' and the '.join(changed)} changed since that run began. "
                f"Go back to what it used, or delete {self._journal} to start again."
            )

    def _require_sole_writer(self) -> None:
        if (self._journal.stat().st_size if self._journal.exists() else 0) != self._size:
            raise ICEMError(f"Another run is writing {self._out}. Let it finish, or choose another --out.")


def _facts(header: Mapping[str, Any]) -> dict[str, Any]:
    return {"input file": header["input"], **header["run"], "columns": header["columns"]}
