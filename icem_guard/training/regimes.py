"""Where concept labels come from: the user's columns, an annotator, or both."""

import logging

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.errors import ICEMError
from icem_guard.logic.parts import Regime
from icem_guard.logic.task import Task
from icem_guard.tables.labelled import Examples
from icem_guard.training.rows import with_task_examples

logger = logging.getLogger(__name__)

_ROWS_TO_CALIBRATE = 200


def choose_regime(task: Task, data: Examples, pool: int, asked: Regime | None) -> Regime:
    known = ~np.isnan(with_task_examples(task, data).concepts)
    unlabelled = [name for name, column in zip(task.concepts, known.T, strict=True) if not column.any()]
    if pool and asked not in (None, "generative"):
        raise ICEMError(f"The {asked} regime cannot use unlabelled rows. Leave out --regime.")
    if asked == "supervised" and unlabelled:
        raise ICEMError(
            f"Supervised training needs labels for {', '.join(unlabelled)}. "
            "Add those columns, or use the generative regime."
        )
    if asked:
        return asked
    # A task's own examples say nothing of the other concepts, and are no reason to load an annotator.
    gaps = int(np.isnan(data.concepts).sum()) + pool * len(task.concepts)
    regime: Regime = "generative" if gaps else "supervised"
    why = f"{gaps:,} concept labels are missing" if gaps else "every row has its concept labels"
    logger.info("Regime: %s, because %s.", regime, why)
    return regime


def cells_to_ask(known: Array, order: Array, limit: int | None) -> Array:
    """The cells that the annotator scores, in at most `limit` rows, which are taken in `order`."""
    rows_with_answers = order[known[order].any(axis=1)]
    rows_with_gaps = order[~known[order].all(axis=1)]
    # Calibration may use half of the limit, and filling gets the rest.
    rows_to_calibrate = rows_with_answers[: min(_ROWS_TO_CALIBRATE, (limit or len(order)) // 2)]
    room_left = None if limit is None else limit - len(rows_to_calibrate)
    rows_to_fill = rows_with_gaps[~np.isin(rows_with_gaps, rows_to_calibrate)][:room_left]
    cells = np.zeros_like(known)
    cells[rows_to_calibrate] = True
    cells[rows_to_fill] = ~known[rows_to_fill]
    return cells
