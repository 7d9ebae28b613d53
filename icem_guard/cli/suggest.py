"""`icem-guard suggest`."""

import json
import logging
from typing import Annotated, Any

from typer import Option

from icem_guard.cli import options
from icem_guard.compute.progress import bars_or, in_steps
from icem_guard.errors import ICEMError
from icem_guard.logic.names import find_name
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.model import ICEM
from icem_guard.tables.labelled import CHECKED, open_texts, row_texts
from icem_guard.tables.writing import check_destination, write_table

logger = logging.getLogger(__name__)


def suggest(
    model: options.ModelArgument,
    file: options.FileArgument,
    rows: Annotated[int, Option(min=1, max=5_000, help="How many rows to choose.")] = 100,
    out: options.OutOption = None,
    text_column: options.TextColumnOption = None,
    encoding: options.EncodingOption = None,
    device: options.DeviceOption = None,
) -> None:
    """Choose the rows most worth labelling next, with the model's guesses filled in for you to check."""
    from icem_guard.evaluation.suggestions import worth_labelling

    loaded = ICEM.load(model, device=device)
    table, column = open_texts(file, loaded.task, text_column, encoding)
    ours = [*(["label"] if loaded.task.labels else []), *loaded.task.concepts, CHECKED]
    theirs = [name for name in table.columns if name == column or not find_name(name, ours)]
    if out:
        check_destination(out, theirs + ours, file)
    if replaced := [name for name in table.columns if name not in theirs]:
        logger.info("The model's guesses take the place of the file's own columns %s.", ", ".join(replaced))
    every_row = list(table)
    labelled = loaded.reader.was_labelled(row_texts(table, every_row, column))
    fresh = [row for row, seen in zip(every_row, labelled, strict=True) if not seen]
    if not fresh:
        raise ICEMError(f"{table.name} has no row that the model has not been given with its labels.")
    texts = row_texts(table, fresh, column)
    with bars_or(None) as progress:
        predictions = list(in_steps(loaded.predict, texts, progress, "Reading"))
    chosen = [
        {**{name: fresh[row].cells[name] for name in theirs}, **_guesses(predictions[row], ours)}
        for row in worth_labelling(texts, predictions, rows)
    ]
    if out:
        write_table(out, theirs + ours, chosen)
    else:
        print("\n".join(map(json.dumps, chosen)))
    logger.info(
        "Chose %d of %d rows. Correct the guesses, and put yes in '%s' on each row that you have checked.",
        *(len(chosen), len(fresh), CHECKED),
    )


def _guesses(prediction: Prediction, columns: list[str]) -> dict[str, Any]:
    concepts = {name: int(score > TRUE_ABOVE) for name, score in prediction.concepts.items()}
    return {column: {"label": prediction.label, **concepts}.get(column) for column in columns}
