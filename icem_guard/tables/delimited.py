"""CSV and TSV files.

The parser is the `csv` module, called directly. pandas' C parser joins rows without a word after a stray
quotation mark, and its Python parser, which wraps this same module, does not say in which row one is.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from icem_guard.errors import ICEMError
from icem_guard.tables.grid import Line, first_lines, grid_table, header_strength, likely_header, named_header
from icem_guard.tables.quoting import MAX_CELL_CHARACTERS, QuoteError, Splitter
from icem_guard.tables.table import Table
from icem_guard.tables.text_files import text_lines

SEPARATORS = "\t;,|"
# For a file of one column, whose commas belong to its texts. U+FFFF is not a character, so no text has it.
_NO_SEPARATOR = "\uffff"
_EXCEL_HINT = re.compile(r'"?sep=([^\r\n])"?[\s,;]*', re.IGNORECASE)


@dataclass(eq=False)
class _Reading:
    """One way to split a file into cells."""

    splitter: Splitter
    encoding: str | None

    def lines(self) -> Iterator[Line]:
        text = text_lines(self.splitter.path, self.encoding)
        first = next(text)
        # Excel hides its `sep=` line, so that line has no row number.
        return self.splitter.rows(text if _EXCEL_HINT.fullmatch(first) else chain([first], text))

    def head(self) -> list[Line]:
        """Read leniently: a fault is reported once the separator is known, by the strict pass."""
        head: list[Line] = []
        try:
            head.extend(first_lines(self.lines()))
        except QuoteError:
            if not head:
                raise
        return head


def open_delimited(path: Path, expect: Sequence[str], encoding: str | None) -> Table:
    # The module's own limit, which is global, is 131,072 characters.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    hint = _EXCEL_HINT.fullmatch(next(text_lines(path, encoding)))
    readings = [
        _Reading(Splitter(path, separator), encoding) for separator in (hint[1] if hint else SEPARATORS)
    ]
    heads = {reading: reading.head() for reading in readings}
    if not all(heads.values()):
        raise ICEMError(f"{path} is empty. It needs a header row that names its columns.")
    reading, header = _by_name(heads, expect) or _by_shape(heads)
    splitter = reading.splitter
    if len(header.cells) == 1 and not hint:
        splitter = replace(splitter, separator=_NO_SEPARATOR, may_be_unwrapped=path.suffix.lower() != ".csv")
    else:
        spaced = all(cell.startswith(" ") for cell in header.cells[1:] or [""])
        splitter = replace(splitter, spaced=spaced, may_be_unwrapped=splitter.separator == "\t")
    reading = _Reading(replace(splitter, width=len(header.cells)), encoding)
    head = list(first_lines(reading.lines()))
    header = next((line for line in head if line.number == header.number), head[0])
    return grid_table(str(path), head, header, reading.lines, expect)


def _by_name(heads: dict[_Reading, list[Line]], expect: Sequence[str]) -> tuple[_Reading, Line] | None:
    found = [(reading, line) for reading, head in heads.items() if (line := named_header(head, expect))]
    return max(
        found,
        key=lambda pair: (header_strength(pair[1], expect), -pair[1].number, len(pair[1].cells)),
        default=None,
    )


def _by_shape(heads: dict[_Reading, list[Line]]) -> tuple[_Reading, Line]:
    """The separator that gives most rows as many cells as their header."""
    fits = []
    for reading, head in heads.items():
        header = likely_header(head)
        table = head[head.index(header) :]
        # A closing note is no more part of the table's shape than a title is.
        if len(table) > 3 and len(table[-1].cells) == 1:
            table.pop()
        even = sum(len(line.cells) == len(header.cells) for line in table)
        # Commas in prose split rows unevenly, so only an even table is believed to have a title.
        if len(header.cells) > 1 and (header is head[0] or even >= max(2, 0.9 * len(table))):
            fits.append(((even, len(header.cells)), reading, header))
    if fits:
        return max(fits, key=lambda fit: fit[0])[1:]
    return max(((reading, head[0]) for reading, head in heads.items()), key=lambda pair: len(pair[1].cells))
