"""Where concept labels come from: the user's columns, an annotator, or both."""

import logging
from dataclasses import replace

import numpy as np

from icem_guard.compute.arrays import Array, logit, sigmoid
from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.logic.calibration import Scaling, fit_concept_scaling
from icem_guard.logic.parts import Regime
from icem_guard.logic.task import Task, statements_of
from icem_guard.reading.annotators import Annotator
from icem_guard.reading.annotators.cache import annotate
from icem_guard.tables.labelled import Examples
from icem_guard.training.splits import stratified_order

logger = logging.getLogger(__name__)

# With fewer annotated rows, a small model finds concepts much worse than the annotator that taught it.
_ROWS_TO_LEARN_CONCEPTS = 250
_ROWS_TO_CALIBRATE = 200


def choose_regime(task: Task, examples: Examples, asked: Regime | None) -> Regime:
    known = ~np.isnan(examples.concepts)
    unlabelled = [name for name, column in zip(task.concepts, known.T, strict=True) if not column.any()]
    if asked == "supervised" and unlabelled:
        raise ICEMError(
            f"Supervised training needs labels for {', '.join(unlabelled)}. "
            "Add those columns, or use the generative regime."
        )
    if asked:
        return asked
    regime: Regime = "supervised"
    why = "every row has its concept labels"
    if not known.all():
        enough = len(examples) >= _ROWS_TO_LEARN_CONCEPTS
        regime = "generative" if enough else "self-supervised"
        why = (
            f"{(~known).sum():,} of {known.size:,} concept labels are missing, and {len(examples):,} rows "
            f"are {'enough' if enough else 'too few'} to learn the concepts from an annotator"
        )
    logger.info("Regime: %s, because %s.", regime, why)
    return regime


def fill_concepts(
    task: Task, examples: Examples, annotator: Annotator, limit: int | None, seed: int, progress: Progress
) -> tuple[Examples, Scaling]:
    """Fills empty cells with the annotator's scores, calibrated on the cells that a person filled."""
    known = ~np.isnan(examples.concepts)
    wanted = cells_to_ask(known, stratified_order(np.array(examples.labels), seed), limit)
    if left_out := int((~known.all(axis=1) & ~wanted.any(axis=1)).sum()):
        logger.info(
            "Annotating %d rows. The other %d get no concept labels.", wanted.any(axis=1).sum(), left_out
        )
    statements = statements_of(task)
    scores, failures = annotate(annotator, examples.texts, statements, wanted, progress)
    for row, error in failures.items():
        logger.warning(
            'The annotator failed on "%.40s…", so its concepts stay unknown: %s', examples.texts[row], error
        )
    if failures and np.isnan(scores).all():
        raise ICEMError(f"The annotator failed on every text. {next(iter(failures.values()))}")
    scaling = fit_concept_scaling(logit(scores), examples.concepts)
    filled: Array = np.where(known, examples.concepts, sigmoid(scaling.rescale(logit(scores))))
    return replace(examples, concepts=filled.astype(np.float32)), scaling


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
