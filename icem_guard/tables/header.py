"""Rows of cells as a spreadsheet shows them: which row is the header, and the table beneath it."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from statistics import median_low
from typing import Any, NamedTuple

from icem_guard.errors import ICEMError
from icem_guard.logic.names import name_key
from icem_guard.tables.cells import is_empty, shortened, trimmed
from icem_guard.tables.table import Row, Table, distinct_names

logger = logging.getLogger(__name__)

# The header is looked for among this many rows that hold something.
HEAD_ROWS = 50
# A row that repeats an expected name is a rival for the header only this near the top.
_TITLE_ROWS = 6


class Line(NamedTuple):
    number: int
    cells: Sequence[Any]

    @property
    def filled(self) -> list[int]:
        return [place for place, cell in enumerate(self.cells) if cell is not None and not is_empty(cell)]


def first_lines(lines: Iterable[Line]) -> Iterator[Line]:
    return islice((line for line in lines if line.filled), HEAD_ROWS)


def header_strength(line: Line, expect: Sequence[str]) -> tuple[int, bool]:
    """Expected names count first. A lone cell comes last, since a title may well be `Review`."""
    names = {name_key(trimmed(cell)) for cell in line.cells}
    return len(names & {name_key(name) for name in expect}), len(line.filled) > 1


def named_header(head: Sequence[Line], expect: Sequence[str]) -> Line | None:
    """The row that holds the expected names, if there is one."""
    candidates: list[Line] = []
    for place, line in enumerate(head):
        matches, _ = header_strength(line, expect)
        if matches and 0 < place < _TITLE_ROWS and _beneath_titles(head, place, expect):
            candidates = [line]
        # One match inside a table may be a mere value, such as `review` in a column `kind`.
        elif matches > 1 or (matches == 1 and not _inside_a_table(line, head[:place])):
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


def table_under(
    name: str, head: Sequence[Line], header: Line, read: Callable[[], Iterable[Line]], expect: Sequence[str]
) -> Table:
    _check_rivals(name, head, header, expect)
    titles = [line for line in head if line.number < header.number]
    if titles:
        first = shortened(" ".join(map(trimmed, titles[0].cells)))
        logger.warning(
            "%s: row %d is the header, so the title above it ('%s') is skipped.", name, header.number, first
        )
    columns = _columns(header, head[len(titles) + 1 :])
    names, repeated = distinct_names(columns.values())
    columns = dict(zip(columns, names, strict=True))

    def rows() -> Iterator[Row]:
        for number, cells in read():
            if number <= header.number:
                continue
            for place, cell in enumerate(cells):
                if cell is not None and place not in columns and not is_empty(cell):
                    raise ICEMError(
                        f"{name}, row {number}: column {_letters(place)} holds '{shortened(trimmed(cell))}' "
                        f"but has no name in the header (row {header.number}). Name the column or, in a "
                        "text file, put quotation marks around a text that holds the separator."
                    )
            width = len(cells)
            yield Row(number, {column: cells[at] if at < width else None for at, column in columns.items()})

    return Table(name, names, rows, repeated)


def _expected_places(line: Line, expect: Sequence[str]) -> set[int]:
    keys = {name_key(name) for name in expect}
    return {place for place in line.filled if name_key(trimmed(line.cells[place])) in keys}


def _has_digit(line: Line, place: int) -> bool:
    return place < len(line.cells) and re.search(r"\d", trimmed(line.cells[place])) is not None


def _beneath_titles(head: Sequence[Line], at: int, expect: Sequence[str]) -> bool:
    """Whether this row is the header although a row above it looks like one too, as `Report:,Review` does."""
    above, line, below = head[:at], head[at], head[at + 1 :]
    if (
        not below
        or len(line.filled) < 2
        or not all(re.search(r"[^\W\d]", trimmed(line.cells[p])) for p in line.filled)
    ):
        return False
    reach = min(line.filled[-1], median_low(other.filled[-1] for other in below))
    if all(
        title.filled[-1] < reach or trimmed(title.cells[title.filled[0]]).endswith(":") for title in above
    ):
        return True
    # A word on top of a column of numbers is its name, unless the column was named higher up.
    numbers = [place for place in line.filled if all(_has_digit(other, place) for other in below)]
    names_numbers = any(not any(_has_digit(other, place) for other in (above[-1], line)) for place in numbers)
    places = _expected_places(line, expect)
    return at == 1 and names_numbers and _expected_places(above[0], expect) <= places


def _check_rivals(name: str, head: Sequence[Line], header: Line, expect: Sequence[str]) -> None:
    """A header's twin right beneath it is either the real header, or a text that spells its column's name."""
    places = _expected_places(header, expect)
    for line in [line for line in head if line.number > header.number][: _TITLE_ROWS - 1]:
        is_twin = places and _expected_places(line, expect) >= places
        if (
            not is_twin
            or list(line.cells) == list(header.cells)
            or any(_has_digit(line, p) for p in line.filled)
        ):
            continue
        doubt = f"{name}: rows {header.number} and {line.number} could both be the header"
        if len(line.filled) > 1:
            raise ICEMError(
                f"{doubt}. Delete any title above the header, or give the column of texts another name."
            )
        logger.warning("%s. The first is taken; if it is a title, delete it.", doubt)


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
