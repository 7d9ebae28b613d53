"""A visitor's files, kept in a folder of their own that the server never serves."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from icem_guard.errors import ICEMError
from icem_guard.logic.task import Task
from icem_guard.tables.cells import cell_text
from icem_guard.tables.labelled import Examples, read_examples
from icem_guard.tables.sources import open_table
from icem_guard.tables.table import Row

MAX_MEGABYTES = 20
MAX_ROWS = 20_000
# A small compressed file can unpack to far more than it weighs.
MAX_CHARACTERS = 40_000_000


class Folder:
    """Removed when nothing refers to it any more."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="icem-page-")).resolve()
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def take(self, uploaded: str | Path) -> Path:
        return Path(shutil.copy(uploaded, self.path))

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Errors name a file as the visitor knows it, and not by its place on the server."""
        try:
            yield
        except ICEMError as error:
            raise ICEMError(self.hide(str(error))) from None

    def hide(self, message: str) -> str:
        return message.replace(str(self.path / "_")[:-1], "")


class Sheet:
    """An uploaded table, and the columns chosen in it."""

    def __init__(self, uploaded: str | Path, text_names: Sequence[str]) -> None:
        self.folder = Folder()
        self._path = self.folder.take(uploaded)
        self.name = self._path.name
        self.rows: list[Row] = []
        with self.folder.hidden():
            table, characters = open_table(self._path, expect=[*text_names, "label"]), 0
            for row in table:
                self.rows.append(row)
                characters += sum(len(cell_text(cell)) + 1 for cell in row.cells.values())
                if len(self.rows) > MAX_ROWS or characters > MAX_CHARACTERS:
                    raise ICEMError(
                        f"{self.name} is past the page's limit of {MAX_ROWS:,} rows or {MAX_CHARACTERS:,} "
                        "characters. Split it, or use the icem-guard command, which has no such limit."
                    )
        if not self.rows:
            raise ICEMError(f"{self.name} has a header and no rows.")
        self.columns = table.columns
        self.text_column: str | None = None
        self.label_column: str | None = None
        # Where no column has a usual name, or two have, the visitor chooses.
        with suppress(ICEMError):
            self.text_column = table.choose_column(None, text_names, "")
        with suppress(ICEMError):
            self.label_column = table.find_column("label")

    def choose(self, text_column: str | None, label_column: str | None) -> None:
        self.text_column = text_column if text_column in self.columns else None
        self.label_column = label_column if label_column in self.columns else None

    def column(self, name: str) -> list[str]:
        return [cell_text(row.cells[name]) for row in self.rows]

    def texts(self) -> list[str]:
        if self.text_column is None:
            raise ICEMError(f"Choose the column of {self.name} that holds the texts.")
        return self.column(self.text_column)

    def examples(self, task: Task) -> Examples:
        self.texts()
        with self.folder.hidden():
            return read_examples(
                self._path, task, text_column=self.text_column, label_column=self.label_column
            )
