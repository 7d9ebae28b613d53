"""Measure a model on labelled texts, or against another model."""

from os import PathLike
from pathlib import Path

from icem_guard.compute.installation import require_full
from icem_guard.compute.progress import Progress, bars_or
from icem_guard.errors import ICEMError
from icem_guard.evaluation.changes import Change, Changes, check_comparable, compare_models
from icem_guard.evaluation.results import Evaluation
from icem_guard.model import ICEM
from icem_guard.tables.labelled import DataSource, read_examples

__all__ = ["Change", "Changes", "Evaluation", "compare_models", "evaluate"]


def evaluate(
    model: ICEM,
    data: DataSource,
    *,
    against: ICEM | None = None,
    report: str | PathLike[str] | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score a model on labelled texts. `against` adds what another model changes; `report` writes a page."""
    for given in [model] if against is None else [model, against]:
        if not isinstance(given, ICEM):
            raise ICEMError(f"Expected a model, not {type(given).__name__}. Open one with ICEM.load.")
    if against is not None:
        check_comparable(model, against)
        if not model.task.labels:
            raise ICEMError(
                "With no labels there are no decisions to compare. Evaluate each model by itself."
            )
    require_full("Evaluating")
    # These bring in scikit-learn and Matplotlib, which `compare_models` does without.
    from icem_guard.evaluation.assessment import assess
    from icem_guard.evaluation.report import check_destination, write_report

    page = None if report is None else Path(report).expanduser()
    if page is not None:
        check_destination(page)
    examples = read_examples(
        data, model.task, text_column=text_column, label_column=label_column, encoding=encoding
    )
    with bars_or(progress) as on_progress:
        evaluation = assess(model, examples, against, on_progress)
    if page is not None:
        write_report(page, model, evaluation)
    return evaluation
