"""XLSX files, read with openpyxl. pandas would empty a cell such as #N/A, and read hidden sheets too."""

import logging
import re
import warnings
from collections.abc import Sequence
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from icem_guard.errors import ICEMError, first_line
from icem_guard.tables.cells import is_empty, plain
from icem_guard.tables.header import Line, first_lines, likely_header, named_header, table_under
from icem_guard.tables.table import Table

logger = logging.getLogger(__name__)

# openpyxl fills each row up to its last formatted cell, which may be in column 16,384.
MAX_EMPTY_CELLS = 100_000_000
# How Excel stores a control character, such as the CR of a pasted line break. openpyxl leaves it so.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")


def open_workbook(path: Path, expect: Sequence[str]) -> Table:
    sheets = _visible_sheets(path)
    heads = {title: head for title, lines in sheets.items() if (head := list(first_lines(lines)))}
    if not heads:
        raise ICEMError(f"{path} is empty. It needs a header row that names its columns.")
    named = {title: line for title, head in heads.items() if (line := named_header(head, expect))}
    meant = list(named or heads)
    if len(meant) > 1:
        listed = ", ".join(f"'{title}'" for title in meant)
        raise ICEMError(
            f"{path} has several sheets that could be meant: {listed}. "
            "Hide the others, or save the right one as a file of its own."
        )
    title = meant[0]
    if len(heads) > 1:
        logger.warning("%s: reading the sheet '%s', the only one with the expected columns.", path, title)
    name = f"{path}, sheet '{title}'" if len(heads) > 1 else str(path)
    lines, head = sheets[title], heads[title]
    return table_under(name, head, named.get(title) or likely_header(head), lambda: lines, expect)


def _visible_sheets(path: Path) -> dict[str, list[Line]]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings():
            # Its warnings are about styles and drop-down lists, which would matter only on saving.
            warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            return {
                sheet.title: _lines(path, sheet)
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            }
    except ICEMError:
        raise
    # A damaged workbook fails in the zip, XML or cell reader, and their errors share no base.
    except Exception as error:
        raise ICEMError(
            f"Cannot read {path} as an Excel workbook ({first_line(error)}). "
            "Save it again as .xlsx, with no password."
        ) from None


def _lines(path: Path, sheet: Any) -> list[Line]:
    # Some programs record too small a size, and openpyxl would stop there.
    sheet.reset_dimensions()
    lines, empty = [], 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        # Counting first lets the search stop at the last value.
        places = islice(
            (place for place, value in enumerate(row) if value is not None), len(row) - row.count(None)
        )
        values = {place: _cell(row[place]) for place in places}
        empty += len(row) - len(values)
        if empty > MAX_EMPTY_CELLS:
            raise ICEMError(
                f"{path}, sheet '{sheet.title}': its rows span over {MAX_EMPTY_CELLS:,} empty cells, "
                "which is the limit. Delete the columns to the right of the table, or save it as .csv."
            )
        if filled := [place for place, value in values.items() if not is_empty(value)]:
            lines.append(Line(number, list(map(values.get, range(filled[-1] + 1)))))
    return lines


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value)
    # Excel has no dates, only midnights.
    return plain(value.date() if isinstance(value, datetime) and value.time() == time() else value)
