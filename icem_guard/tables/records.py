"""Sources whose rows carry their own column names: JSON Lines, Parquet and Python objects."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from icem_guard.errors import ICEMError, first_line
from icem_guard.tables.cells import plain_cells, trimmed
from icem_guard.tables.table import Row, Table, distinct_names
from icem_guard.tables.text_files import text_lines

Record = Mapping[Any, Any]

_BATCH_ROWS = 1024


def open_json_lines(path: Path, encoding: str | None) -> Table:
    repeated: set[str] = set()

    def records() -> Iterator[Record]:
        for number, line in enumerate(text_lines(path, encoding), 1):
            yield _json_object(line, f"{path}, row {number}", repeated) if line.strip() else {}

    return _table(str(path), records, repeated=repeated)


def open_parquet(path: Path) -> Table:
    with _parquet_file(path) as file:
        keys, repeated = distinct_names(file.schema_arrow.names)

    def records() -> Iterator[Record]:
        with _parquet_file(path) as file:
            for batch in file.iter_batches(_BATCH_ROWS):
                yield from batch.rename_columns(keys).to_pylist()

    return _table(str(path), records, keys, repeated)


def open_frame(frame: Any) -> Table:
    keys, repeated = distinct_names(map(trimmed, frame.columns))

    def records() -> Iterator[Record]:
        return (dict(zip(keys, row, strict=True)) for row in frame.itertuples(index=False, name=None))

    return _table("The DataFrame", records, keys, repeated)


def open_dataset(dataset: Any) -> Table:
    # A ClassLabel column stores each label's position, and -1 for none.
    features = (dataset.features or {}).items()
    classes = {
        key: dict(enumerate(feature.names)) for key, feature in features if hasattr(feature, "int2str")
    }

    def records() -> Iterator[Record]:
        for record in dataset.with_format(None):
            yield record | {key: names.get(record[key]) for key, names in classes.items()}

    return _table("The dataset", records, dataset.column_names)


def open_dicts(dicts: Iterable[Any]) -> Table:
    # A generator can be read only once.
    records = list(dicts)
    for number, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            raise ICEMError(
                f"The data, row {number}: a row is a dict such as {{'text': ..., 'label': ...}}, "
                f"not {type(record).__name__}."
            )
    return _table("The data", lambda: records)


def _table(
    name: str,
    records: Callable[[], Iterable[Record]],
    keys: Iterable[Any] | None = None,
    repeated: Iterable[str] = (),
) -> Table:
    """Without `keys`, the columns are those of all the rows, since a key may first appear in the last."""
    if keys is None:
        keys = dict.fromkeys(key for record in records() for key in record)
    keys = list(keys)
    names, alike = distinct_names(map(trimmed, keys))
    columns = list(zip(keys, names, strict=True))
    if not columns:
        raise ICEMError(f"{name} is empty.")

    def rows() -> Iterator[Row]:
        for number, record in enumerate(records(), 1):
            yield Row(number, plain_cells({column: record.get(key) for key, column in columns}, name, number))

    return Table(name, names, rows, {*map(trimmed, repeated), *alike})


def _json_object(line: str, where: str, repeated: set[str]) -> dict[str, Any]:
    """Adds to `repeated` the keys that this row has twice."""
    twice: set[str] = set()

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal twice  # The outermost object comes last.
        keys, twice = distinct_names(key for key, _ in pairs)
        return {key: value for key, (_, value) in zip(keys, pairs, strict=True)}

    advice = 'JSON Lines has one whole object on each line, such as {"text": "..."}.'
    try:
        record = json.loads(line, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise ICEMError(f"{where}, character {error.pos + 1} is not valid JSON. {advice}") from None
    except (ValueError, RecursionError):
        raise ICEMError(f"{where} holds a number too long, or nesting too deep, to read.") from None
    if not isinstance(record, dict):
        raise ICEMError(f"{where} is not an object. {advice}")
    repeated |= twice
    return record


@contextmanager
def _parquet_file(path: Path) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # Without a buffer, a whole row group is read at once, and that may be the whole file.
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise ICEMError(f"Cannot read {path} as Parquet: {first_line(error)}") from None
