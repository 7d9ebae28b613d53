"""Runs a job over a table in chunks, to stdout or to a resumable file, in flat memory."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from icem_guard.compute.devices import chunked
from icem_guard.compute.progress import Bars
from icem_guard.engines import Ray, map_chunks
from icem_guard.errors import ICEMError
from icem_guard.tables.cells import cell_text
from icem_guard.tables.results import ResultColumns
from icem_guard.tables.resumable import ResumableOutput
from icem_guard.tables.table import Row, Table

Fields = dict[str, Any]


@dataclass(frozen=True)
class Job:
    stage: str
    rows_at_once: int
    # Makes the function that gives each text its fields. Ray sends this to its workers.
    load: Callable[[], Callable[[list[str]], list[Fields]]]
    columns: ResultColumns
    # What a resumed run must have in common with the killed one.
    identity: Mapping[str, str]


def engine_from(name: str, workers: int, address: str | None) -> Ray | None:
    if address and name != "ray":
        raise ICEMError("--ray-address needs --engine ray.")
    return Ray(workers, address) if name == "ray" else None


def run_job(
    job: Job, table: Table, source: Path, column: str, out: Path | None, resume: bool, engine: Ray | None
) -> Iterator[tuple[Row, Fields]]:
    """Writes each row's result, and yields it too."""
    if resume and out is None:
        raise ICEMError("--resume continues a file, so it needs --out.")
    run = {**job.identity, "text column": column}
    output = out and ResumableOutput(
        out, source=source, user_columns=table.columns, our_columns=job.columns.names, run=run, resume=resume
    )
    total, done = table.count(), output.done if output else 0
    chunks = chunked(islice(table, done, None), job.rows_at_once)
    with closing(Bars()) as progress:
        progress(job.stage, done, total)
        for results in map_chunks(partial(_load_worker, job, column), chunks, engine):
            if output:
                output.append({**row.cells, **job.columns.cells(fields)} for row, fields in results)
            else:
                lines = (json.dumps({**fields, "input": row.cells}) + "\n" for row, fields in results)
                print("".join(lines), end="", flush=True)
            done += len(results)
            progress(job.stage, done, total)
            yield from results
    if output:
        output.finish()


def _load_worker(job: Job, column: str) -> Callable[[list[Row]], list[tuple[Row, Fields]]]:
    work = job.load()
    return lambda rows: list(zip(rows, work([cell_text(row.cells[column]) for row in rows]), strict=True))
