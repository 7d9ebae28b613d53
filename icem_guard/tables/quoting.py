"""Splits lines into cells, and tells a quotation mark that wraps a cell from one that belongs to its text.

Spreadsheets wrap cells in quotation marks. Many programs write tab-separated files with no wrapping at all.
"""

import csv
import logging
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from icem_guard.errors import ICEMError
from icem_guard.tables.grid import Line

logger = logging.getLogger(__name__)

MAX_CELL_CHARACTERS = 10_000_000
_MEND = 'Put quotation marks around the whole cell, and write each one inside it twice ("").'


class QuoteError(ICEMError):
    """May only mean that the wrong separator was tried."""


class _Rewindable(Iterator[str]):
    """Lines, of which those `taken` for the present row can be read again."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._again: deque[str] = deque()
        self.taken: list[str] = []

    def __next__(self) -> str:
        self.taken.append(self._again.popleft() if self._again else next(self._lines))
        return self.taken[-1]

    def keep_first(self) -> None:
        self._again.extendleft(reversed(self.taken[1:]))


@dataclass
class Splitter:
    path: Path
    separator: str
    spaced: bool = False
    # The header's number of cells. While it is unknown, faults pass: the separator may be the wrong one.
    width: int | None = None
    may_be_unwrapped: bool = False
    _warned: bool = field(default=False, init=False)

    def rows(self, text: Iterator[str]) -> Iterator[Line]:
        lines = _Rewindable(text)
        reader = csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.spaced, strict=self.width is not None
        )
        for number in count(1):
            lines.taken.clear()
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                cells = self._as_written(lines.taken, number, error)
                lines.keep_first()
            else:
                if self.width and len(lines.taken) > 1:
                    self._check_joined(lines.taken, number)
                elif self.may_be_unwrapped and len(cells) != self.width:
                    # One cell opens with a quotation mark, and a later one in its row ends with one.
                    written = self._split(lines.taken[0])
                    cells = written if len(written) == self.width else cells
            yield Line(number, cells)

    def _split(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self.separator)

    def _filled(self, lines: Sequence[str]) -> list[list[str]]:
        return [self._split(line) for line in lines if line.strip()]

    def _as_written(self, lines: Sequence[str], number: int, error: csv.Error) -> list[str]:
        """For a row that is not validly wrapped. A shorter line beneath it may be the rest of its cell."""
        first, *beneath = self._filled(lines[:3]) or [[]]
        whole = not beneath or len(first) == len(beneath[0]) == self.width
        if self.may_be_unwrapped and whole and len(lines[0]) <= MAX_CELL_CHARACTERS:
            return first
        problem = (
            f"is over {MAX_CELL_CHARACTERS:,} characters long, or its quotation mark is never closed"
            if "field limit" in str(error)
            else "opens with a quotation mark that is not closed at the cell's end"
        )
        raise QuoteError(f"{self.path}, row {number}: a cell {problem}. {_MEND}") from None

    def _check_joined(self, lines: Sequence[str], number: int) -> None:
        """A cell of several lines may be several rows, caught between two stray quotation marks."""
        rows = self._filled(lines)
        full = [row for row in rows if len(row) == self.width]
        if len(full) < 2 or 3 * len(full) < 2 * len(rows):
            return
        if self.may_be_unwrapped:
            # Texts seldom hold tabs, and `12"` is the usual way to end in a quotation mark by chance.
            tabulated = len(full[0]) > 1 and (len(full) > 2 or _numbered(full))
            are_rows = tabulated or re.search(r'\d"(\t|\s*$)', lines[-1]) is not None
        else:
            are_rows = len(full) == len(rows) > 2 and _numbered(full)
        where = f"{self.path}, row {number}: a quotation mark joins {len(lines)} lines into one cell"
        if are_rows:
            raise QuoteError(
                f"{where}, but they look like rows of their own. If they are, mend that cell. "
                f"{_MEND} If they are one text, save the table as .xlsx or .jsonl."
            )
        if self.may_be_unwrapped and not self._warned:
            self._warned = True
            logger.warning("%s. If they are rows of their own, mend that cell. %s", where, _MEND)


def _numbered(rows: Sequence[Sequence[str]]) -> bool:
    """Whether some column differs only in its digits, as ids, dates and ratings do."""
    patterns = ({re.sub(r"\d+", "0", cell) for cell in column} for column in zip(*rows, strict=True))
    return any(len(found) == 1 and "0" in found.pop() for found in patterns)
