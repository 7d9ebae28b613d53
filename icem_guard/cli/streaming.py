"""Runs a job over a table in chunks, to stdout or to a resumable file, in flat memory."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from icem_guard.compute.progress import Bars
from icem_guard.engines import Ray, chunked, map_chunks
from icem_guard.errors import ICEMError
from icem_guard.logic.texts import check_text
from icem_guard.tables import ResumableOutput, Row, Table, cell_text

Fields = dict[str, Any]


@dataclass(frozen=True)
class Job:
    stage: str
    rows_at_once: int
    # Makes the function that gives each text its fields. Ray sends this to its workers.
    load: Callable[[], Callable[[list[str]], list[Fields]]]
    # The fields of a row whose text cannot be read, given the reason.
    refused: Callable[[str], Fields]
    concepts: Sequence[str]
    # The fields that become columns of a table, before the concepts.
    columns: Sequence[str]
    # What a resumed run must have in common with the killed one.
    identity: Mapping[str, str]

    def column_of(self, concept: str) -> str:
        return f"icem_concept_{concept}" if concept.casefold() in self.columns else f"icem_{concept}"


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
    ours = [*(f"icem_{name}" for name in job.columns), *map(job.column_of, job.concepts)]
    run = {**job.identity, "text column": column}
    output = out and ResumableOutput(
        out, source=source, user_columns=table.columns, our_columns=ours, run=run, resume=resume
    )
    total, done = table.count(), output.done if output else 0
    chunks = chunked(islice(table, done, None), job.rows_at_once)
    with closing(Bars()) as progress:
        progress(job.stage, done, total)
        for results in map_chunks(_Worker(job, column), chunks, engine):
            if output:
                output.append(
                    {**row.cells, **dict(zip(ours, _cells(job, fields), strict=True))}
                    for row, fields in results
                )
            else:
                lines = (json.dumps({**fields, "input": row.cells}) + "\n" for row, fields in results)
                print("".join(lines), end="", flush=True)
            done += len(results)
            progress(job.stage, done, total)
            yield from results
    if output:
        output.finish()


def _cells(job: Job, fields: Fields) -> list[Any]:
    return [*(fields[name] for name in job.columns), *map(fields["concepts"].get, job.concepts)]


@dataclass(frozen=True)
class _Worker:
    job: Job
    column: str

    def __call__(self) -> Callable[[list[Row]], list[tuple[Row, Fields]]]:
        work = self.job.load()

        def run(rows: list[Row]) -> list[tuple[Row, Fields]]:
            texts, fields = {}, {}
            for index, row in enumerate(rows):
                try:
                    texts[index] = check_text(cell_text(row.cells[self.column]))
                except ICEMError as error:
                    fields[index] = self.job.refused(str(error))
            fields |= zip(texts, work(list(texts.values())), strict=True)
            return [(row, fields[index]) for index, row in enumerate(rows)]

        return run
