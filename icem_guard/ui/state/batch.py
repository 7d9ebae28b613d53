"""A file's decisions, the filters on them, and a person's corrections."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from icem_guard.compute.progress import Progress, in_steps
from icem_guard.errors import ICEMError
from icem_guard.evaluation.batches import PREDICTION_COLUMNS, predict_each
from icem_guard.logic.decider import NO_LABELS
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import Task
from icem_guard.model import ICEM
from icem_guard.tables.results import ResultColumns
from icem_guard.tables.writing import write_table
from icem_guard.ui.jobs import Job, Lane
from icem_guard.ui.state.uploads import Sheet

LOW_CONFIDENCE = 0.7
ROWS_A_PAGE = 15
FLAGS = ("low confidence", "contested", "undecided", "corrected")


@dataclass
class Correction:
    label: str | None
    concepts: dict[str, bool] = field(default_factory=dict)


class Decided(NamedTuple):
    position: int
    number: int
    text: str
    prediction: Prediction
    rule: str
    correction: Correction | None

    @property
    def flags(self) -> list[str]:
        made = self.prediction
        unsure = made.label is not None and made.confidence < LOW_CONFIDENCE
        undecided = made.label is None and not (made.reason or "").startswith(NO_LABELS)
        marks = (unsure, bool(made.rivals), undecided, self.correction is not None)
        return [flag for flag, marked in zip(FLAGS, marks, strict=True) if marked]


class Run:
    """The decisions arrive one by one, so a cancelled run keeps those that it made."""

    def __init__(self, model: ICEM, sheet: Sheet, lane: Lane) -> None:
        self.fingerprint, self.sheet, self.texts = model.fingerprint, sheet, sheet.texts()
        self.predictions: list[Prediction] = []
        # Spelled once, since every redraw filters all the rows.
        self.rules: list[str] = []

        def work(progress: Progress) -> None:
            for prediction in in_steps(partial(predict_each, model), self.texts, progress, "Deciding"):
                self.rules.append(str(prediction.rule or ""))
                self.predictions.append(prediction)

        self.job: Job[None] = lane.submit(work)


class Batch:
    def __init__(self, task: Task) -> None:
        # That of the last run, whose policy may have added concepts.
        self.task = task
        self.run: Run | None = None
        # By text, so that they outlast another run or another file.
        self.corrections: dict[str, Correction] = {}
        self.label: str | None = None
        self.rule: str | None = None
        self.flags: list[str] = []
        self.page = 0
        self.correcting: int | None = None

    def start(self, model: ICEM, sheet: Sheet, lane: Lane) -> None:
        run = Run(model, sheet, lane)
        self.stop()
        self.run, self.task, self.correcting = run, model.task, None
        self.filter(None, None, [])

    def stop(self) -> None:
        if self.run:
            self.run.job.cancel()

    def filter(self, label: str | None, rule: str | None, flags: list[str]) -> None:
        self.label, self.rule, self.flags, self.page = label or None, rule or None, flags, 0

    def rows(self) -> list[Decided]:
        return [self.row(position) for position in range(len(self.run.predictions) if self.run else 0)]

    def row(self, position: int) -> Decided:
        if self.run is None or not 0 <= position < len(self.run.predictions):
            raise ICEMError("That row is no longer among the results.")
        run, text = self.run, self.run.texts[position]
        made, rule = run.predictions[position], run.rules[position]
        return Decided(
            position, run.sheet.rows[position].number, text, made, rule, self.corrections.get(text)
        )

    def matches(self, row: Decided) -> bool:
        """The label and the rule must both fit, and any one of the chosen flags."""
        return (
            self.label in (None, row.prediction.label)
            and (self.rule is None or self.rule == row.rule)
            and (not self.flags or any(flag in self.flags for flag in row.flags))
        )

    def correct_label(self, position: int, label: str) -> None:
        label = self.task.match_label(label)
        self._correction(position).label = label

    def correct_concept(self, position: int, concept: str) -> None:
        """Says that the model is wrong about the concept, or takes that back."""
        concept, correction = self.task.match_concept(concept), self._correction(position)
        if correction.concepts.pop(concept, None) is None:
            correction.concepts[concept] = self.row(position).prediction.concepts[concept] <= TRUE_ABOVE

    def forget(self, position: int) -> None:
        self.corrections.pop(self.row(position).text, None)

    def write_results(self, path: Path) -> None:
        """The user's columns, then those that `icem-guard predict --out` adds. Undone rows say so."""
        if self.run is None or not (predictions := list(self.run.predictions)):
            raise ICEMError("There are no results yet. Run the model on a file first.")
        sheet, ours = self.run.sheet, ResultColumns(PREDICTION_COLUMNS, self.task.concepts)
        if taken := [column for column in sheet.columns if column in ours.names]:
            raise ICEMError(
                f"{sheet.name} already has a column '{taken[0]}'. Rename it, and upload it again."
            )

        def cells(position: int) -> dict[str, Any]:
            if position >= len(predictions):
                return {"icem_reason": "The run had not reached this row."}
            return ours.cells(predictions[position].model_dump(mode="json"))

        rows = ({**row.cells, **cells(position)} for position, row in enumerate(sheet.rows))
        write_table(path, [*sheet.columns, *ours.names], rows)

    def write_corrections(self, path: Path) -> None:
        """A table that `train --from` reads. An empty cell is a concept that was not corrected."""
        if not self.corrections:
            raise ICEMError("There are no corrections yet. Press Correct on a row.")
        for text, correction in self.corrections.items():
            if correction.label is None and self.task.labels:
                raise ICEMError(f'Choose a label for the corrected text that begins "{text[:40]}".')
        corrected = (name for made in self.corrections.values() for name in made.concepts)
        concepts = dict.fromkeys([*self.task.concepts, *corrected])
        rows = (
            {"text": text, "label": made.label, **{name: int(value) for name, value in made.concepts.items()}}
            for text, made in self.corrections.items()
        )
        write_table(path, ["text", *(["label"] if self.task.labels else []), *concepts], rows)

    def _correction(self, position: int) -> Correction:
        row = self.row(position)
        if not row.prediction.concepts:
            raise ICEMError(f"Row {row.number} cannot be corrected. {row.prediction.reason}")
        return self.corrections.setdefault(row.text, Correction(row.prediction.label))
