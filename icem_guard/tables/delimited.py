"""CSV and TSV files, read by the `csv` module with the separator that gives the task's columns.

No sniffer chooses it: `csv.Sniffer` gives up on many plain tables, and CleverCSV splits a lone column of
prose. pandas joins rows without a word after a stray quotation mark.
"""

import csv
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import count, islice, tee
from pathlib import Path

from icem_guard.errors import ICEMError
from icem_guard.tables.header import (
    Line,
    first_lines,
    header_strength,
    likely_header,
    named_header,
    table_under,
)
from icem_guard.tables.table import Table
from icem_guard.tables.text_files import text_lines

logger = logging.getLogger(__name__)

MAX_CELL_CHARACTERS = 10_000_000
# For a file of one column, whose commas belong to its texts. U+FFFF is not a character, so no text has it.
_NO_SEPARATOR = "\uffff"
_EXCEL_HINT = re.compile(r'"?sep=([^\r\n])"?[\s,;]*', re.IGNORECASE)
_MEND = 'Put quotation marks around the whole cell, and write each one inside it twice ("").'


def open_delimited(path: Path, expect: Sequence[str], encoding: str | None) -> Table:
    # The module's own limit, which is global, is 131,072 characters.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    hint = _EXCEL_HINT.fullmatch(next(text_lines(path, encoding)))

    def text() -> Iterator[str]:
        # Excel hides its `sep=` line, so that line has no row number.
        return islice(text_lines(path, encoding), bool(hint), None)

    heads = {separator: _head(text(), separator) for separator in (hint[1] if hint else "\t;,|")}
    if not all(heads.values()):
        list(first_lines(_Reader(path, ",", 1).rows(text())))  # It names an overlong first cell.
        raise ICEMError(f"{path} is empty. It needs a header row that names its columns.")
    fits = {separator: _fit(head, expect) for separator, head in heads.items()}
    separator = max(fits, key=lambda separator: fits[separator][0])
    number, names = fits[separator][1]
    if len(names) == 1 and not hint:
        reader = _Reader(path, _NO_SEPARATOR, 1, may_be_unquoted=path.suffix.lower() != ".csv")
    else:
        spaced = all(name.startswith(" ") for name in names[1:] or [""])
        reader = _Reader(path, separator, len(names), spaced, may_be_unquoted=separator == "\t")
    head = list(first_lines(reader.rows(text())))
    header = next((line for line in head if line.number == number), head[0])
    return table_under(str(path), head, header, lambda: reader.rows(text()), expect)


def _head(text: Iterator[str], separator: str) -> list[Line]:
    """Faults pass here, since the separator may be the wrong one."""
    head: list[Line] = []
    with suppress(csv.Error):
        head.extend(first_lines(map(Line, count(1), csv.reader(text, delimiter=separator))))
    return head


def _fit(head: list[Line], expect: Sequence[str]) -> tuple[tuple[int, ...], Line]:
    """How well a separator does, and its header. Expected names count first, and then rows of one width."""
    if named := named_header(head, expect):
        return (2, *header_strength(named, expect), -named.number, len(named.cells)), named
    header = likely_header(head)
    widths = [len(line.cells) for line in head[head.index(header) :]]
    # A closing note is no more part of the table's shape than a title is.
    if len(widths) > 3 and widths[-1] == 1:
        widths.pop()
    even = widths.count(widths[0])
    # Commas in prose split rows unevenly, so only an even table is believed to have a title.
    if widths[0] > 1 and (header is head[0] or even >= max(2, 0.9 * len(widths))):
        return (1, even, widths[0]), header
    return (0, len(head[0].cells)), head[0]


@dataclass
class _Reader:
    path: Path
    separator: str
    width: int
    spaced: bool = False
    # Many programs write tab-separated files with no quoting, so a quotation mark may belong to the text.
    may_be_unquoted: bool = False
    warned: bool = False

    def rows(self, text: Iterator[str]) -> Iterator[Line]:
        parse = partial(csv.reader, delimiter=self.separator, skipinitialspace=self.spaced, strict=True)
        reader = parse(lines := tee(text, 1)[0])
        for number in count(1):
            again, before = copy(lines), reader.line_num
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                taken = list(islice(copy(again), min(reader.line_num - before, 3)))
                cells = self._as_written(taken, number, error)
                next(again)
                reader = parse(lines := again)
            else:
                if reader.line_num > before + 1:
                    self._check_joined(list(islice(again, reader.line_num - before)), number)
                elif self.may_be_unquoted and len(cells) != self.width:
                    # One cell opens with a quotation mark, and a later one in its row ends with one.
                    cells = next((row for row in self._split([next(again)]) if len(row) == self.width), cells)
            yield Line(number, cells)

    def _split(self, lines: Sequence[str]) -> list[list[str]]:
        return [line.rstrip("\r\n").split(self.separator) for line in lines if line.strip()]

    def _as_written(self, lines: Sequence[str], number: int, error: csv.Error) -> list[str]:
        """For a row that is not validly quoted. A shorter line beneath it may be the rest of its cell."""
        first, *beneath = self._split(lines) or [[]]
        whole = not beneath or len(first) == len(beneath[0]) == self.width
        if self.may_be_unquoted and whole and len(lines[0]) <= MAX_CELL_CHARACTERS:
            return first
        problem = (
            f"is over {MAX_CELL_CHARACTERS:,} characters long, or its quotation mark is never closed"
            if "field limit" in str(error)
            else "opens with a quotation mark that is not closed at the cell's end"
        )
        raise ICEMError(f"{self.path}, row {number}: a cell {problem}. {_MEND}") from None

    def _check_joined(self, lines: Sequence[str], number: int) -> None:
        """A cell of several lines may be several rows, caught between two stray quotation marks."""
        rows = self._split(lines)
        full = [row for row in rows if len(row) == self.width]
        if len(full) < 2 or 3 * len(full) < 2 * len(rows):
            return
        # Ids, dates and ratings differ only in their digits.
        columns = ({re.sub(r"\d+", "0", cell) for cell in column} for column in zip(*full, strict=True))
        numbered = any(len(forms) == 1 and "0" in forms.pop() for forms in columns)
        if self.may_be_unquoted:
            # Texts seldom hold tabs, and `12"` is the usual way to end in a quotation mark by chance.
            tabulated = self.width > 1 and (len(full) > 2 or numbered)
            are_rows = tabulated or re.search(r'\d"(\t|\s*$)', lines[-1]) is not None
        else:
            are_rows = len(full) == len(rows) > 2 and numbered
        where = f"{self.path}, row {number}: a quotation mark joins {len(lines)} lines into one cell"
        if are_rows:
            raise ICEMError(
                f"{where}, but they look like rows of their own. If they are, mend that cell. "
                f"{_MEND} If they are one text, save the table as .xlsx or .jsonl."
            )
        if self.may_be_unquoted and not self.warned:
            self.warned = True
            logger.warning("%s. If they are rows of their own, mend that cell. %s", where, _MEND)
