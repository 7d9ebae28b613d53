"""An output table that survives a killed run: rows go to a journal, which becomes the table at the end."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from icem_guard.errors import ICEMError
from icem_guard.logic.names import find_name
from icem_guard.tables.writing import check_destination, writable_cells, write_table

logger = logging.getLogger(__name__)

JOURNAL_VERSION = 1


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
        run: Mapping[str, str],
        resume: bool,
    ) -> None:
        self.done = 0
        self._out = out
        self._journal = out.with_name(f"{out.name}.journal") if out.name else out
        self._columns = [*user_columns, *our_columns]
        self._size = 0
        for ours in our_columns:
            if (theirs := find_name(ours, user_columns)) is not None:
                raise ICEMError(
                    f"{source} already has a column '{theirs}', and the results would write over it. "
                    "Rename or remove that column."
                )
        with self._file_errors():
            check_destination(out, self._columns)
            if out.exists() and out.samefile(source):
                raise ICEMError(f"Writing {out} would destroy the input, {source}. Choose another --out.")
            if not os.access(out.parent, os.W_OK):
                raise ICEMError(f"Cannot write {out}: the folder {out.parent} is read-only.")
            with source.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            self._header = {
                "version": JOURNAL_VERSION,
                "input": digest,
                "run": dict(run),
                "columns": self._columns,
            }
            if self._journal.exists():
                if not resume:
                    raise ICEMError(
                        f"An unfinished run left its rows in {self._journal}. "
                        "Continue it with --resume, or delete that file to start again."
                    )
                self._recover()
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
        header = [] if self._size else [self._header]
        with self._file_errors():
            self._require_sole_writer()
            with self._journal.open("ab") as file:
                self._size += file.write(
                    "".join(f"{json.dumps(line)}\n" for line in header + records).encode()
                )
        self.done += len(records)

    def finish(self) -> None:
        with self._file_errors():
            self._require_sole_writer()
            write_table(self._out, self._columns, self._rows())
            self._journal.unlink(missing_ok=True)

    def _rows(self) -> Iterator[dict[str, Any]]:
        if self.done:
            with self._journal.open("rb") as file:
                file.readline()
                yield from (self._row(line, number) for number, line in enumerate(file, 2))

    def _recover(self) -> None:
        with self._journal.open("r+b") as file:
            for number, line in enumerate(file, 1):
                # Only the last line can lack its ending: the run was killed while writing it.
                if not line.endswith(b"\n") and (number > 1 or _starts_like_a_header(line)):
                    break
                if number == 1:
                    self._require_same_run(self._parse(line, number))
                else:
                    self._row(line, number)
                    self.done += 1
                self._size += len(line)
            file.truncate(self._size)
        logger.info("Resuming %s after %d rows.", self._out, self.done)

    def _require_same_run(self, saved: Any) -> None:
        if not isinstance(saved, dict) or "version" not in saved:
            raise self._damaged(1)
        if saved["version"] != JOURNAL_VERSION:
            raise ICEMError(
                f"{self._journal} has format version {saved['version']}, and this release reads "
                f"{JOURNAL_VERSION}. Upgrade icem-guard, or delete that file to start again."
            )
        if saved.keys() != self._header.keys() or not isinstance(saved["run"], dict):
            raise self._damaged(1)
        before, now = _facts(saved), _facts(self._header)
        changed = [name for name in before | now if before.get(name) != now.get(name)]
        if changed:
            raise ICEMError(
                f"Cannot resume {self._out}: the {' and the '.join(changed)} changed since that run began. "
                f"Go back to what it used, or delete {self._journal} to start again."
            )

    def _require_sole_writer(self) -> None:
        if (self._journal.stat().st_size if self._journal.exists() else 0) != self._size:
            raise ICEMError(f"Another run is writing {self._out}. Let it finish, or choose another --out.")

    def _row(self, line: bytes, number: int) -> dict[str, Any]:
        values = self._parse(line, number)
        if not isinstance(values, list) or len(values) != len(self._columns):
            raise self._damaged(number)
        return dict(zip(self._columns, values, strict=True))

    def _parse(self, line: bytes, number: int) -> Any:
        try:
            return json.loads(line)
        except ValueError:
            raise self._damaged(number) from None

    def _damaged(self, number: int) -> ICEMError:
        return ICEMError(f"{self._journal}, line {number} is damaged. Delete that file to start again.")

    @contextmanager
    def _file_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ICEMError(f"Cannot use {error.filename or self._journal}: {error.strerror}.") from None


def _starts_like_a_header(line: bytes) -> bool:
    """Tells a header that was cut short from someone else's file, which must not be emptied."""
    opening = b'{"version": '
    return opening.startswith(line[: len(opening)])


def _facts(header: Mapping[str, Any]) -> dict[str, Any]:
    return {"input file": header["input"], **header["run"], "columns": header["columns"]}
