"""Standard output that says so when it cannot be written."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO, cast

from icem_guard.errors import ICEMError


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
