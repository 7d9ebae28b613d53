"""Chooses the reader for a file or a Python object."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from icem_guard.compute.files import file_errors
from icem_guard.errors import ICEMError
from icem_guard.tables.delimited import open_delimited
from icem_guard.tables.records import open_dataset, open_dicts, open_frame, open_json_lines, open_parquet
from icem_guard.tables.table import Table
from icem_guard.tables.workbook import open_workbook

if TYPE_CHECKING:
    from pandas import DataFrame

# A `datasets.Dataset` is an iterable of dicts.
TableSource: TypeAlias = "str | PathLike[str] | Table | DataFrame | Iterable[Mapping[str, Any]]"


def open_table(source: TableSource, *, expect: Sequence[str] = (), encoding: str | None = None) -> Table:
    """Open a table without reading all its rows.

    `expect` has names that the header may hold; they settle the separator, the title rows and the sheet.
    Where none is found, the table's shape decides, and the caller reports the column that it misses.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, str | PathLike):
        return _open_file(Path(source), expect, encoding)
    if hasattr(source, "itertuples"):
        return open_frame(source)
    if isinstance(source, Mapping):
        raise ICEMError(
            "The data is a dict, not rows. Give one split of a dataset, such as data['train'], "
            "or turn columns into rows with pandas.DataFrame(data)."
        )
    if hasattr(source, "column_names") and hasattr(source, "with_format"):
        return open_dataset(source)
    if isinstance(source, Iterable):
        return open_dicts(source)
    raise ICEMError(
        f"Data is a file's path, a DataFrame, a list of dicts or a Dataset, not {type(source).__name__}."
    )


def _open_file(path: Path, expect: Sequence[str], encoding: str | None) -> Table:
    with file_errors(f"read {path}"):
        path.stat()
    if not path.is_file():
        raise ICEMError(f"{path} is a folder or a pipe. Name a data file.")
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            return open_delimited(path, expect, encoding)
        case ".xlsx":
            return open_workbook(path, expect)
        case ".jsonl" | ".ndjson":
            return open_json_lines(path, encoding)
        case ".parquet":
            return open_parquet(path)
    raise ICEMError(f"Cannot tell the format of {path}. Save it as .csv, .tsv, .xlsx, .jsonl or .parquet.")
