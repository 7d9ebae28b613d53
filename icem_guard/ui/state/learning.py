"""Learning from a file's corrections, and what that mends and breaks."""

from functools import partial
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.progress import Progress, in_steps
from icem_guard.errors import ICEMError
from icem_guard.evaluation.batches import decide_each, read_each
from icem_guard.evaluation.changes import Changes, compare_predictions
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.wording import why_not
from icem_guard.tables.labelled import Examples
from icem_guard.ui.jobs import Job
from icem_guard.ui.services import Services
from icem_guard.ui.state.results import Results
from icem_guard.ui.state.runs import Run

_FOLDS = 5


class Learned(NamedTuple):
    run: Run
    taught: Changes
    untaught: Changes
    # Of the concepts that the person set: how many there are, and how many it found so before and after.
    concepts: tuple[int, int, int]
    faults: list[tuple[int, str]]  # each corrected row that is still wrong, by its number, and why


class Learning:
    def __init__(self, name: str, results: Results, services: Services) -> None:
        self.name, self.before = name, (before := results.run)
        if not before.finished:
            raise ICEMError("Let the model finish the file first, so that every change can be counted.")
        self.lessons = results.lessons
        examples, taught, truths = results.examples(), results.corrected, results.truths
        for position, label in zip(taught, examples.labels, strict=True):
            truths[position] = label

        def work(progress: Progress) -> Learned:
            progress("Preparing", 0, 0)
            after = Run(before.model.learn(examples, progress=progress), before.sheet)
            after.texts = before.texts
            after.work(progress)
            given = int((examples.concepts >= 0).sum())
            concepts = given, _agreeing(before, taught, examples), _agreeing(after, taught, examples)
            faults = [
                (before.sheet.rows[at].number, fault)
                for at, label, values in zip(taught, examples.labels, examples.concepts, strict=True)
                if (fault := why_not(after.predictions[at], label, values.tolist()))
            ]
            as_new = _cross_validated(before, after, np.array(taught), examples, progress)
            on_taught = compare_predictions(
                before.predictions, after.predictions, before.texts, truths, taught
            )
            on_all = compare_predictions(before.predictions, as_new, before.texts, truths)
            return Learned(after, on_taught, on_all, concepts, faults)

        self.job: Job[Learned] = services.training.submit(work)

    def is_about(self, name: str, run: Run) -> bool:
        return self.name == name and run.is_of(self.before.model, self.before.sheet)


def _cross_validated(
    before: Run, after: Run, taught: Array, examples: Examples, progress: Progress
) -> list[Prediction]:
    """Folds go by position. The uncorrected rows alone would be no sample, as they lack the errors."""
    predictions = list(after.predictions)
    for fold in np.unique(taught % _FOLDS).tolist():
        rows, others = slice(fold, None, _FOLDS), taught % _FOLDS != fold
        if others.any():
            model = before.model.learn(examples.subset(others), progress=progress)
            predictions[rows] = decide_each(
                model, list(in_steps(partial(read_each, model), before.texts[rows], progress, "Checking"))
            )
        else:
            predictions[rows] = before.predictions[rows]
    return predictions


def _agreeing(run: Run, positions: list[int], examples: Examples) -> int:
    def count(position: int, values: Array) -> int:
        found = [score > TRUE_ABOVE for score in run.predictions[position].concepts.values()]
        return int((values == found).sum()) if found else 0

    return sum(map(count, positions, examples.concepts))
