"""Text for a person at a terminal."""

import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO, cast

from icem_guard.errors import ICEMError
from icem_guard.evaluation import Change, Changes
from icem_guard.evaluation.findings import NO_DECISION
from icem_guard.logic.wording import percent, printable

_CHANGES_SHOWN = 50
_TEXT_SHOWN = 70


class _CheckedOutput:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self.failed = stream, False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._errors():
            return self._stream.write(text)

    def flush(self) -> None:
        with self._errors():
            self._stream.flush()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failed = True
            if isinstance(error, BrokenPipeError):  # The reader, such as `head`, has had enough.
                raise SystemExit(1) from None
            raise ICEMError(f"Cannot write to standard output: {error.strerror or error}.") from None


@contextmanager
def checked_stdout() -> Iterator[None]:
    """Output that cannot be written, as on a full disk, becomes an ICEMError."""
    output = _CheckedOutput(sys.stdout or io.StringIO())  # None if it was closed
    with redirect_stdout(cast(TextIO, output)):
        try:
            yield
        finally:
            try:
                output.flush()
            finally:
                if output.failed:  # Python flushes once more at exit, and would report the failure again.
                    os.dup2(os.open(os.devnull, os.O_WRONLY), output.fileno())


def print_changes(changes: Changes) -> None:
    print(f"{len(changes.changed):,} of {changes.rows:,} decisions change.")
    if changes.accuracy_before is None:
        _print_rows("Changed", changes.changed)
        return
    print(f"Accuracy: {percent(changes.accuracy_before)} before, {percent(changes.accuracy_after)} after.")
    _print_rows("Mended", changes.mended)
    _print_rows("Regressed", changes.regressed)
    if others := [row for row in changes.changed if row.truth not in (row.before.label, row.after.label)]:
        _print_rows("Changed, and still wrong", others)
    print(f"Wrong before and after: {changes.still_wrong:,}")


def _print_rows(title: str, rows: Sequence[Change]) -> None:
    print(f"{title}: {len(rows):,}")
    for row in rows[:_CHANGES_SHOWN]:
        text = row.text if len(row.text) <= _TEXT_SHOWN else f"{row.text[:_TEXT_SHOWN]}…"
        before, after = row.before.label or NO_DECISION, row.after.label or NO_DECISION
        print(printable(f"  text {row.index + 1}: {before} -> {after}  {text}"))
    if len(rows) > _CHANGES_SHOWN:
        print(f"  and {len(rows) - _CHANGES_SHOWN:,} more; `evaluate --against … --json` lists them all")
