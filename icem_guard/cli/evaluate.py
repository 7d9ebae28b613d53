"""`icem-guard evaluate`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, echo

from icem_guard import evaluation
from icem_guard.cli import options
from icem_guard.errors import ICEMError
from icem_guard.evaluation.results import Evaluation
from icem_guard.evaluation.summary import summary
from icem_guard.logic.task import Task
from icem_guard.model import ICEM
from icem_guard.tables.labelled import read_examples

# Apart from the statuses for bad input, so that a pipeline can tell a weak model from a broken run.
_BELOW_MINIMUM = 3


def evaluate(
    model: options.ModelArgument,
    data: Annotated[Path, Option(help="Labelled texts that the model was not trained on.")],
    as_json: Annotated[
        bool, Option("--json", help="Print one JSON object, with scores as fractions.")
    ] = False,
    report: Annotated[Path | None, Option(help="Also write an HTML page with plots and errors.")] = None,
    min_accuracy: Annotated[
        str | None, Option(metavar="X", help="Exit with status 3 if accuracy is below this fraction.")
    ] = None,
    min_recall: Annotated[
        list[str] | None,
        Option(metavar="LABEL=X", help="Exit with status 3 if a label's recall is below X. May be repeated."),
    ] = None,
    against: Annotated[
        str | None, Option(help="Another model, or a policy file: list the decisions that it changes.")
    ] = None,
    policy: options.PolicyOption = None,
    text_column: options.TextColumnOption = None,
    label_column: options.LabelColumnOption = None,
    encoding: options.EncodingOption = None,
    device: options.DeviceOption = None,
) -> None:
    """Score a model on labelled texts, and say whether its errors come from concepts or rules."""
    least_accuracy = 0.0 if min_accuracy is None else _fraction(min_accuracy, "--min-accuracy")
    loaded = ICEM.load(model, policy, device=device)
    if not loaded.task.labels and (min_accuracy or min_recall):
        raise ICEMError("--min-accuracy and --min-recall are about labels, and this model's task has none.")
    least_recalls = [_least_recall(typed, loaded.task) for typed in min_recall or []]
    examples = read_examples(
        data, loaded.task, text_column=text_column, label_column=label_column, encoding=encoding
    )
    for label, _ in least_recalls:
        if label not in examples.labels:
            raise ICEMError(f"{data} has no row labelled '{label}', so its recall cannot be checked.")
    other = None
    if against is not None:
        is_policy = Path(against).suffix.lower() in (".yaml", ".yml")
        other = loaded.with_policy(against) if is_policy else ICEM.load(against, device=device)
    found = evaluation.evaluate(loaded, examples, against=other, report=report)
    echo(found.model_dump_json(ensure_ascii=True) if as_json else summary(found))
    if shortfalls := _shortfalls(found, least_accuracy, least_recalls):
        echo("\n".join(shortfalls), err=True)
        raise Exit(_BELOW_MINIMUM)


def _fraction(typed: str, option: str) -> float:
    try:
        value = float(typed)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise ICEMError(f"{option} takes a fraction from 0 to 1, such as 0.85, not '{typed}'.")
    return value


def _least_recall(typed: str, task: Task) -> tuple[str, float]:
    label, _, value = typed.rpartition("=")
    if not label:
        raise ICEMError(f"--min-recall takes LABEL=X, such as {task.labels[0]}=0.85, not '{typed}'.")
    return task.match_label(label, "in --min-recall"), _fraction(value, "--min-recall")


def _shortfalls(found: Evaluation, accuracy: float, recalls: list[tuple[str, float]]) -> list[str]:
    checks = [("Accuracy", found.accuracy or 0.0, accuracy)]
    checks += [(f"Recall of '{label}'", found.labels[label].recall or 0.0, least) for label, least in recalls]
    return [
        f"{name} is {score:.4f}, below the minimum of {least}."
        for name, score, least in checks
        if score < least
    ]
