"""Annotation that is remembered by text, statement and annotator."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.caches import Store, digest
from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.reading.annotators import Annotator

# Small enough that a killed run loses seconds.
_TEXTS_PER_SAVE = 32


class Annotations(NamedTuple):
    scores: Array  # (text, statement); NaN where it was not asked or where it failed
    failures: dict[int, ICEMError]  # by the text's index


def annotate(
    annotator: Annotator,
    texts: Sequence[str],
    statements: Sequence[str],
    wanted: Array | None = None,
    progress: Progress | None = None,
) -> Annotations:
    """Scores the `wanted` cells, by default all, and asks the annotator only for those not on disk."""
    store = Store("annotations")
    result = Annotations(np.full((len(texts), len(statements)), np.nan), {})
    keys = {
        (row, column): digest(annotator.identity, text, statement)
        for row, text in enumerate(texts)
        for column, statement in enumerate(statements)
        if wanted is None or wanted[row, column]
    }
    found = store.get(list(keys.values()))
    missing: dict[int, list[int]] = {}
    for (row, column), key in keys.items():
        if key in found:
            result.scores[row, column] = float(found[key])
        else:
            missing.setdefault(row, []).append(column)
    rows = list(missing)
    for start in range(0, len(rows), _TEXTS_PER_SAVE):
        if progress:
            progress("Annotating", start, len(rows))
        chunk = rows[start : start + _TEXTS_PER_SAVE]
        answers = annotator.score(
            [(texts[row], [statements[column] for column in missing[row]]) for row in chunk]
        )
        fresh: dict[str, bytes] = {}
        for row, answer in zip(chunk, answers, strict=True):
            if isinstance(answer, ICEMError):
                result.failures[row] = answer
            else:
                result.scores[row, missing[row]] = answer
                fresh |= {
                    keys[row, column]: repr(score).encode()
                    for column, score in zip(missing[row], answer, strict=True)
                }
        store.put(fresh)
        if len(chunk) == _TEXTS_PER_SAVE and not fresh:
            raise ICEMError(
                f"The annotator failed on {len(chunk)} texts in a row. {result.failures[chunk[-1]]}"
            )
    if progress and rows:
        progress("Annotating", len(rows), len(rows))
    return result
