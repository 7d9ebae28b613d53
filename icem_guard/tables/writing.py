"""Writes a table in the format that its suffix names. Nothing is cut, and no text becomes a formula."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from icem_guard.compute.devices import chunked
from icem_guard.compute.files import check_writable, file_errors, replacing
from icem_guard.errors import ICEMError
from icem_guard.tables.cells import cell_text, plain_cells, shortened
from icem_guard.tables.table import distinct_names

Cells = dict[str, Any]

XLSX_MAX_CHARACTERS = 32_767
XLSX_MAX_ROWS = 1_048_576
XLSX_MAX_COLUMNS = 16_384
# Excel keeps 15 digits of a number, and would round a longer id.
_XLSX_MAX_INTEGER = 10**15 - 1
_PARQUET_BATCH_ROWS = 4096

_FORMULA = re.compile(r"[\t\r]|[\s\x00-\x1f\ufeff]*[-=+@－＝＋＠]")
_NUMBER = re.compile(r" *[-+]\.?[0-9][0-9.,]*([eE][-+]?[0-9]+)?%? *")
_FORMULA_AFTER_SEPARATOR = re.compile(r"[,;\t] *[-=+@]")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Write these columns of each row. The file appears whole or not at all."""
    check_destination(path, columns)
    cells = (writable_cells(path, columns, row, number) for number, row in enumerate(rows, 2))
    with file_errors(f"write {path}"), replacing(path) as draft:
        _WRITERS[path.suffix.lower()](draft, columns, cells)


def check_destination(path: Path, columns: Sequence[str], source: Path | None = None) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise ICEMError(
            f"Cannot tell which format to write {path} in. End its name in {', '.join(_WRITERS)}."
        )
    check_writable(path)
    if source and path.exists() and path.samefile(source):
        raise ICEMError(f"Writing {path} would destroy the input, {source}. Choose another --out.")
    if repeated := distinct_names(columns)[1]:
        raise ICEMError(f"{path}: two columns are named '{shortened(min(repeated))}'. Rename one.")
    if path.suffix.lower() == ".xlsx" and len(columns) > XLSX_MAX_COLUMNS:
        raise _too_big_for_excel(f"{path} would have {len(columns):,} columns", XLSX_MAX_COLUMNS)
    writable_cells(path, columns, {column: column for column in columns}, 1)


def writable_cells(path: Path, columns: Sequence[str], row: Mapping[str, Any], number: int) -> Cells:
    """The row in JSON's types, or an error if the format of `path` cannot hold it as row `number`."""
    cells = plain_cells({column: row.get(column) for column in columns}, str(path), number)
    if path.suffix.lower() == ".xlsx":
        if number > XLSX_MAX_ROWS:
            raise _too_big_for_excel(f"{path} would have {number:,} rows or more", XLSX_MAX_ROWS)
        for column, value in cells.items():
            # Excel counts in UTF-16 units, so an emoji is two.
            length = len(cell_text(value).encode("utf-16-le")) // 2
            if length > XLSX_MAX_CHARACTERS:
                problem = f"{path}, row {number}: column '{column}' holds {length:,} characters"
                raise _too_big_for_excel(problem, XLSX_MAX_CHARACTERS)
    return cells


def _too_big_for_excel(problem: str, limit: int) -> ICEMError:
    return ICEMError(f"{problem}, and Excel's limit is {limit:,}. Write .csv, .jsonl or .parquet instead.")


def _write_delimited(draft: Path, columns: Sequence[str], rows: Iterator[Cells], separator: str) -> None:
    # Without the byte-order mark, Excel garbles every letter outside ASCII.
    with draft.open("w", encoding="utf-8-sig", newline="") as file:
        usual = csv.writer(file, delimiter=separator)
        quoted = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL)
        for values in chain([columns], (row.values() for row in rows)):
            texts = [_inert(cell_text(value)) for value in values]
            # A spreadsheet may split at other separators too, and so find a formula in `fine;=1+1`.
            risky = any(_FORMULA_AFTER_SEPARATOR.search(text) for text in texts)
            (quoted if risky else usual).writerow(texts)


def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _write_json_lines(draft: Path, columns: Sequence[str], rows: Iterator[Cells]) -> None:
    with draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _write_xlsx(draft: Path, columns: Sequence[str], rows: Iterator[Cells]) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": draft.parent, "use_zip64": True}
    try:
        with xlsxwriter.Workbook(draft, options) as book:
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            for row, values in enumerate(chain([columns], (row.values() for row in rows))):
                for column, value in enumerate(values):
                    _write_xlsx_cell(sheet, row, column, value)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(str(error)) from None


def _write_xlsx_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, float) or (isinstance(value, int) and abs(value) <= _XLSX_MAX_INTEGER):
        sheet.write_number(row, column, value)
    elif text := cell_text(value):
        sheet.write_string(row, column, text)


def _write_parquet(draft: Path, columns: Sequence[str], rows: Iterator[Cells]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    # Parquet needs each column's type first, and the last row may change it, so rows wait on disk.
    kinds: dict[str, set[str]] = {column: set() for column in columns}
    with draft.with_name("rows").open("w+", encoding="ascii") as waiting:
        for row in rows:
            waiting.write(json.dumps(row) + "\n")
            for column, value in row.items():
                if value is not None:
                    kinds[column].add(_kind(value))
        types = {column: _parquet_type(found) for column, found in kinds.items()}
        as_text = [column for column in columns if types[column] == "string"]
        schema = pa.schema(types.items())
        waiting.seek(0)
        with pq.ParquetWriter(draft, schema) as writer:
            for batch in chunked(map(json.loads, waiting), _PARQUET_BATCH_ROWS):
                for row in batch:
                    row.update({name: cell_text(row[name]) for name in as_text if row[name] is not None})
                writer.write_table(pa.Table.from_pylist(batch, schema))


def _kind(value: Any) -> str:
    if type(value) is int and abs(value) > 2**53:
        return "long" if abs(value) < 2**63 else "str"
    return type(value).__name__


def _parquet_type(kinds: set[str]) -> str:
    """The narrowest type that holds every value exactly."""
    fits = {"bool": {"bool"}, "int64": {"int", "long"}, "float64": {"int", "float"}}
    return next((name for name, held in fits.items() if kinds and kinds <= held), "string")


_WRITERS: dict[str, Callable[[Path, Sequence[str], Iterator[Cells]], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".xlsx": _write_xlsx,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}
