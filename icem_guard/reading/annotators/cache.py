"""Annotation that is remembered by text, statement and annotator."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.caches import digest, open_store
from icem_guard.compute.devices import chunked
from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.llms.base import ReplyError
from icem_guard.reading.annotators import Annotator

# Small enough that a killed run loses seconds.
_TEXTS_PER_SAVE = 32


class Annotations(NamedTuple):
    scores: Array  # (text, statement); NaN where it was not asked or where it failed
    failures: dict[int, ICEMError]  # by the text's index: unusable replies. An outage raises.


def annotate(
    annotator: Annotator,
    texts: Sequence[str],
    statements: Sequence[str],
    wanted: Array | None = None,
    progress: Progress | None = None,
) -> Annotations:
    """Scores the `wanted` cells, by default all, and asks the annotator only for those not on disk."""
    result = Annotations(np.full((len(texts), len(statements)), np.nan), {})
    cells = np.ones(result.scores.shape, dtype=bool) if wanted is None else wanted

    def key(row: int, column: int) -> str:
        return digest(annotator.identity, texts[row], statements[column])

    missing: dict[int, list[int]] = {}
    with open_store("annotations") as store:
        for row, column in np.argwhere(cells).tolist():
            if kept := store.get(key(row, column)):
                result.scores[row, column] = float(kept)
            else:
                missing.setdefault(row, []).append(column)
    for saves, rows in enumerate(chunked(missing, _TEXTS_PER_SAVE)):
        if progress:
            progress("Annotating", saves * _TEXTS_PER_SAVE, len(missing))
        answers = annotator.score(
            [(texts[row], [statements[column] for column in missing[row]]) for row in rows]
        )
        with open_store("annotations") as store:
            for row, answer in zip(rows, answers, strict=True):
                if isinstance(answer, ICEMError):
                    result.failures[row] = answer
                    continue
                for column, score in zip(missing[row], answer, strict=True):
                    result.scores[row, column], store[key(row, column)] = score, repr(score).encode()
        if sum(row in result.failures for row in rows) == _TEXTS_PER_SAVE:
            raise ICEMError(
                f"The annotator failed on {len(rows)} texts in a row. {result.failures[rows[-1]]}"
            )
        for error in result.failures.values():
            if not isinstance(error, ReplyError):
                raise ICEMError(f"{error} The answers so far are kept, so run it again to go on.")
    if progress and missing:
        progress("Annotating", len(missing), len(missing))
    return result
