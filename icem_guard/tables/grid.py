"""Rows of cells as a spreadsheet shows them: which row is the header, and the table beneath it."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from statistics import median_low
from typing import Any, NamedTuple

from icem_guard.errors import ICEMError
from icem_guard.logic.names import name_key
from icem_guard.tables.cells import is_empty, shortened, trimmed
from icem_guard.tables.table import Row, Table, require_distinct

logger = logging.getLogger(__name__)

# The header is looked for among this many rows that hold something.
HEAD_ROWS = 50


class Line(NamedTuple):
    number: int
    cells: Sequence[Any]

    @property
    def filled(self) -> list[int]:
        return [place for place, cell in enumerate(self.cells) if not is_empty(cell)]


def first_lines(lines: Iterable[Line]) -> Iterator[Line]:
    return islice((line for line in lines if line.filled), HEAD_ROWS)


def header_strength(line: Line, expect: Sequence[str]) -> tuple[int, bool]:
    """Expected names count first. A lone cell comes last, since a title may well be `Review`."""
    names = {name_key(trimmed(cell)) for cell in line.cells}
    return len(names & {name_key(name) for name in expect}), len(line.filled) > 1


def named_header(head: Sequence[Line], expect: Sequence[str]) -> Line | None:
    """The row that holds the expected names, if there is one."""
    candidates = []
    for place, line in enumerate(head):
        matches, _ = header_strength(line, expect)
        # One match inside a table may be a mere value, such as `review` in a column `kind`.
        if matches > 1 or (matches == 1 and not _inside_a_table(line, head[:place])):
            candidates.append(line)
    return max(candidates, key=lambda line: header_strength(line, expect), default=None)


def likely_header(head: Sequence[Line]) -> Line:
    """With no name to go by: the first row that spans the rows beneath it, which a title does not."""
    for place, line in enumerate(head[:-1]):
        below = [other.filled for other in head[place + 1 :]]
        reaches = line.filled[-1] >= median_low(filled[-1] for filled in below)
        if reaches and 2 * len(line.filled) >= median_low(map(len, below)):
            return line
    return head[0]


def grid_table(name: str, head: Sequence[Line], header: Line, read: Callable[[], Iterable[Line]]) -> Table:
    titles = [line for line in head if line.number < header.number]
    if titles:
        first = shortened(" ".join(map(trimmed, titles[0].cells)))
        logger.warning(
            "%s: row %d is the header, so the title above it ('%s') is skipped.", name, header.number, first
        )
    columns = _columns(header, head[len(titles) + 1 :])
    require_distinct(columns.values(), f"{name}, row {header.number}")

    def rows() -> Iterator[Row]:
        for number, cells in read():
            if number <= header.number:
                continue
            for place, cell in enumerate(cells):
                if place not in columns and not is_empty(cell):
                    raise ICEMError(
                        f"{name}, row {number}: column {_letters(place)} holds '{shortened(trimmed(cell))}' "
                        f"but has no name in the header (row {header.number}). Name the column or, in a "
                        "text file, put quotation marks around a text that holds the separator."
                    )
            width = len(cells)
            yield Row(number, {column: cells[at] if at < width else None for at, column in columns.items()})

    return Table(name, list(columns.values()), rows)


def _inside_a_table(line: Line, above: Sequence[Line]) -> bool:
    """Whether rows as full as `line` lie above it: several, or one with no gap between them."""
    full = [other.number for other in above if len(other.filled) >= max(2, len(line.filled))]
    return len(full) > 1 or line.number - 1 in full


def _columns(header: Line, below: Sequence[Line]) -> dict[int, str]:
    """Names by position. A nameless column in use, such as the index that pandas writes, gets its letter."""
    used = {place for line in (header, *below) for place in line.filled}
    return {
        place: trimmed(header.cells[place]) or f"column {_letters(place)}"
        for place in range(header.filled[-1] + 1)
        if place in used
    }


def _letters(place: int) -> str:
    before, last = divmod(place, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)
