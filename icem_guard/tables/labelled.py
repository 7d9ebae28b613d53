"""Reads a table's texts, labels and concept values as a task means them."""

import logging
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeAlias

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.errors import ICEMError
from icem_guard.logic.names import find_name, name_key, suggestion
from icem_guard.logic.task import Task
from icem_guard.logic.texts import MAX_CHARACTERS, check_text
from icem_guard.tables.cells import cell_text, is_empty, shortened, trimmed
from icem_guard.tables.sources import TableSource, open_table
from icem_guard.tables.table import Row, Table

logger = logging.getLogger(__name__)

CHECKED = "checked"
_TRUTH = {"1": 1.0, "yes": 1.0, "true": 1.0, "0": 0.0, "no": 0.0, "false": 0.0, "": math.nan}
# Programs save 1 as 1.0, 1,00 or 1.00E+00. Exactly three zeros could be thousands.
_WHOLE_NUMBER = re.compile(r"(-?\d+)(?![.,]000$)([.,]0+)?([eE][-+]?0+)?")


@dataclass(frozen=True)
class Examples:
    """Labelled texts, checked against a task and ready to train or evaluate on."""

    texts: list[str]
    labels: list[str | None]  # in the task's spelling; None for a row with no label
    concepts: Array  # (row, the task's concepts in order), with NaN where nobody gave a value

    def __len__(self) -> int:
        return len(self.texts)

    @classmethod
    def joined(cls, *parts: "Examples") -> "Examples":
        texts, labels = (
            [text for part in parts for text in part.texts],
            [label for part in parts for label in part.labels],
        )
        return cls(texts, labels, np.concatenate([part.concepts for part in parts]))

    @classmethod
    def unlabelled(cls, texts: Sequence[str], task: Task) -> "Examples":
        unknown = np.full((len(texts), len(task.concepts)), np.nan, dtype=np.float32)
        return cls(list(texts), [None] * len(texts), unknown)

    def subset(self, rows: Array) -> "Examples":
        """The rows at these positions, or those that a boolean mask marks."""
        chosen = np.arange(len(self))[rows]
        return Examples(
            [self.texts[row] for row in chosen], [self.labels[row] for row in chosen], self.concepts[chosen]
        )


DataSource: TypeAlias = "TableSource | Examples"
PoolSource: TypeAlias = "TableSource | Iterable[str]"


def read_examples(
    source: DataSource,
    task: Task,
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
) -> Examples:
    if isinstance(source, Examples):
        return source
    text_names = [task.input, "text"] if text_column is None else [text_column]
    expect = [*text_names, label_column or "label", *task.concepts]
    table = open_table(source, expect=expect, encoding=encoding)
    text_column = table.choose_column(text_column, text_names, "--text-column")
    label_column = table.choose_column(label_column, ["label"], "--label-column") if task.labels else None
    if text_column == label_column:
        raise ICEMError(f"{table.name}: column '{text_column}' cannot hold both the texts and the labels.")
    read_concepts = concept_values(table, task)
    texts, labels, concepts = [], [], []
    for row in checked_rows(table, task):
        texts.append(_text(table, row, text_column))
        labels.append(None if label_column is None else row_label(table, row, label_column, task))
        concepts.append(read_concepts(row))
    if not texts:
        raise ICEMError(f"{table.name} has a header and no rows.")
    if not task.labels and np.isnan(concepts).all():
        raise ICEMError(f"{table.name} has no value for any concept, such as '{next(iter(task.concepts))}'.")
    return Examples(texts, labels, np.array(concepts, dtype=np.float32))


def read_pool(
    source: PoolSource, task: Task, column: str | None = None, encoding: str | None = None
) -> list[str]:
    """The texts of a table, whatever else it holds, or plain strings."""
    rows: Any = source
    if isinstance(rows, Iterable) and not isinstance(rows, str | Mapping) and not hasattr(rows, "columns"):
        rows = [{column or "text": item} if isinstance(item, str) else item for item in rows]
        if not rows:
            raise ICEMError("The unlabelled pool is empty.")
    table, column = open_texts(rows, task, column, encoding)
    texts = [_text(table, row, column) for row in table]
    if not texts:
        raise ICEMError(f"{table.name} has a header and no rows, so the unlabelled pool is empty.")
    return texts


def open_texts(
    source: TableSource, task: Task, column: str | None, encoding: str | None
) -> tuple[Table, str]:
    """A table that need have no labels, and its column of texts."""
    usual = [task.input, "text"]
    table = open_table(source, expect=[column] if column else usual, encoding=encoding)
    return table, table.choose_column(column, usual, "--text-column")


def row_texts(table: Table, rows: Iterable[Row], column: str) -> list[str]:
    return [
        check_text(cell_text(row.cells[column]), f"{table.name}, row {row.number}: the text") for row in rows
    ]


def concept_values(table: Table, task: Task) -> Callable[[Row], list[float]]:
    """A reader of one row's concepts, in the task's order: 1, 0, or NaN where there is no value."""
    columns = {concept: table.find_column(concept) for concept in task.concepts}
    spare = {name_key(column): column for column in table.columns if column not in columns.values()}
    missing = {name_key(concept): concept for concept, column in columns.items() if column is None}
    for key, column in spare.items():
        for near in get_close_matches(key, missing, n=1, cutoff=0.8):
            advice = f"Did you mean '{missing[near]}'?"
            logger.warning("%s: column '%s' is not read as a concept. %s", table.name, column, advice)
    return lambda row: [math.nan if name is None else _truth(table, row, name) for name in columns.values()]


def checked_rows(table: Table, task: Task) -> Iterable[Row]:
    """In a file from `suggest`, a row that nobody has checked holds only our own guesses."""
    column = None if find_name(CHECKED, [*task.concepts, task.input]) else table.find_column(CHECKED)
    if column is None:
        return table
    rows = list(table)
    marks = (_without_decimals(trimmed(row.cells[column])).casefold() for row in rows)
    checked = [
        row for row, mark in zip(rows, marks, strict=True) if mark not in ("", "0", "n", "no", "false")
    ]
    if rows and not checked:
        raise ICEMError(
            f"{table.name}: column '{column}' marks no row. Put yes there on each row that you checked."
        )
    if left := len(rows) - len(checked):
        logger.warning(
            "%s: took %d checked rows, and left %d that are not checked.", table.name, len(checked), left
        )
    return checked


def _text(table: Table, row: Row, column: str) -> str:
    text = cell_text(row.cells[column])
    if is_empty(text):
        raise _fault(table, row, column, "is empty. Fill in the text, or delete the row.")
    if len(text) > MAX_CHARACTERS:
        problem = f"holds {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. Split or shorten it."
        raise _fault(table, row, column, problem)
    return text


def row_label(table: Table, row: Row, column: str, task: Task) -> str:
    typed = trimmed(row.cells[column])
    if not typed:
        raise _fault(table, row, column, "is empty. Fill in the label, or delete the row.")
    label = find_name(typed, task.labels) or find_name(_without_decimals(typed), task.labels)
    if label is None:
        shown = shortened(typed)
        problem = f"holds the unknown label '{shown}'. {suggestion(shown, task.labels)}"
        raise _fault(table, row, column, problem)
    return label


def _truth(table: Table, row: Row, column: str) -> float:
    typed = trimmed(row.cells[column])
    value = _TRUTH.get(_without_decimals(typed).casefold())
    if value is None:
        problem = f"holds '{shortened(typed)}'. Use 1/0, yes/no or true/false, or leave it empty."
        raise _fault(table, row, column, problem)
    return value


def _without_decimals(typed: str) -> str:
    number = _WHOLE_NUMBER.fullmatch(typed)
    return number[1] if number else typed


def _fault(table: Table, row: Row, column: str, problem: str) -> ICEMError:
    return ICEMError(f"{table.name}, row {row.number}: column '{column}' {problem}")
