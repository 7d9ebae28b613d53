"""An uploaded table: its rows, the columns chosen in it, and the labels that it holds for a task."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.errors import ICEMError
from icem_guard.logic.task import Task
from icem_guard.tables.cells import cell_text, is_empty, trimmed
from icem_guard.tables.labelled import checked_rows, concept_values, row_label
from icem_guard.tables.sources import open_table
from icem_guard.tables.table import Row, Table
from icem_guard.ui.state.transfers import hidden

MAX_ROWS = 20_000
# A small compressed file can unpack to far more than it weighs.
MAX_CHARACTERS = 40_000_000

CHOICES = ("text_column", "label_column", "has_no_labels", "meanings")
_USUAL_TEXT_COLUMNS = ("review", "message", "comment", "ticket")
_AUDIT_COLUMNS = {"version", "time", "stage", "action", "fingerprint"}
# In an audit log, a person's answer follows the line of the decision that asked for it.
_ANSWERS = ("approve", "reject", "respond")


class Truth(NamedTuple):
    """What a file says of its own rows. Where a column cannot be read, `problems` say why."""

    labels: list[str | None]
    concepts: Array  # (row, concept), with NaN where there is no value
    problems: list[str]
    # The numbers of the rows that hold each label which the task lacks, mapped or not.
    foreign: dict[str, list[int]]


class Sheet:
    def __init__(self, key: str, path: Path, text_names: Sequence[str], encoding: str | None = None) -> None:
        self.key, self.name = key, path.name
        with hidden(path.parent):
            self.table = open_table(path, expect=[*text_names, "label"], encoding=encoding)
            self.table.name, self.columns = self.name, self.table.columns
            if ours := [column for column in self.columns if column.startswith("icem_")]:
                raise ICEMError(
                    f"{self.name} has a column '{ours[0]}', so it holds results already. Upload the file "
                    "that they were made from, or delete the columns that start with icem_."
                )
            self.rows = self._within_limits()
        self.is_log = set(self.columns) >= _AUDIT_COLUMNS
        self.left_out = self._keep_logged_texts() if self.is_log else 0
        self.text_column = self._find_texts(text_names)
        self.label_column: str | None = None
        # A log's label is what a model said at the time, and not the truth.
        with suppress(ICEMError):
            self.label_column = None if self.is_log else self.table.find_column("label")
        # Whether the visitor has said so, and the task's label that each of the file's own stands for.
        self.has_no_labels = False
        self.meanings: dict[str, str] = {}
        self.table = Table(self.name, self.columns, lambda: self.rows)
        self._truth: tuple[object, Truth] | None = None

    @property
    def choices(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in CHOICES}

    def column(self, name: str) -> list[str]:
        return [cell_text(row.cells[name]) for row in self.rows]

    def texts(self) -> list[str]:
        if self.text_column is None:
            raise ICEMError(f"Choose the column of {self.name} that holds the texts.")
        return self.column(self.text_column)

    def truth(self, task: Task) -> Truth:
        asked = self.choices, task.labels, tuple(task.concepts)
        if self._truth is None or self._truth[0] != asked:
            self._truth = asked, self._read_truth(task)
        return self._truth[1]

    def _within_limits(self) -> list[Row]:
        rows, characters = [], 0
        for row in self.table:
            rows.append(row)
            characters += sum(len(cell_text(cell)) + 1 for cell in row.cells.values())
            if len(rows) > MAX_ROWS or characters > MAX_CHARACTERS:
                raise ICEMError(
                    f"{self.name} is past the page's limit of {MAX_ROWS:,} rows or {MAX_CHARACTERS:,} "
                    "characters. Split it, or use the command line, which has no such limit."
                )
        if not rows:
            raise ICEMError(f"{self.name} has a header and no rows.")
        return rows

    def _keep_logged_texts(self) -> int:
        """Returns how many decisions were logged with no text."""
        decisions = [row for row in self.rows if row.cells["action"] not in _ANSWERS]
        self.rows = [row for row in decisions if not is_empty(row.cells.get("text"))]
        if not self.rows:
            raise ICEMError(f"{self.name} is an audit log with no texts. Give the guard audit_text=True.")
        return len(decisions) - len(self.rows)

    def _find_texts(self, names: Sequence[str]) -> str | None:
        """Where no column has a usual name, or two have, the visitor chooses."""
        for usual in (["text"],) if self.is_log else (names, _USUAL_TEXT_COLUMNS):
            with suppress(ICEMError):
                return self.table.choose_column(None, usual, "")
        return self.columns[0] if len(self.columns) == 1 else None

    def _read_truth(self, task: Task) -> Truth:
        labels: list[str | None] = [None] * len(self.rows)
        concepts, problems = np.full((len(self.rows), len(task.concepts)), np.nan), []
        try:
            checked = {row.number for row in checked_rows(self.table, task)}
        except ICEMError as error:
            return Truth(labels, concepts, [f"The file's labels are not used. {error}"], {})
        foreign: dict[str, list[int]] = {}
        own: dict[str, str | None] = {}
        if (column := self.label_column) and task.labels:
            for position, row in enumerate(self.rows):
                if row.number not in checked or not (typed := trimmed(row.cells[column])):
                    continue
                if typed not in own:
                    own[typed] = self._own_label(row, column, task)
                if own[typed] is None:
                    foreign.setdefault(typed, []).append(row.number)
                meant = self.meanings.get(typed)
                labels[position] = own[typed] or (meant if meant in task.labels else None)
        try:
            read = concept_values(self.table, task)
            given = [row.number in checked for row in self.rows]
            concepts[given] = [read(row) for row in self.rows if row.number in checked]
        except ICEMError as error:
            problems.append(f"The file's concept columns are not used. {error}")
        return Truth(labels, concepts, problems, foreign)

    def _own_label(self, row: Row, column: str, task: Task) -> str | None:
        try:
            return row_label(self.table, row, column, task)
        except ICEMError:
            return None
