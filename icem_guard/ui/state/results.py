"""A run's decisions, beside the file's labels and a person's corrections."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from icem_guard.errors import ICEMError
from icem_guard.evaluation.batches import PREDICTION_COLUMNS, decide_each
from icem_guard.logic.decider import NO_LABELS
from icem_guard.logic.readings import Reading, concept_settings
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.tables.cells import cell_text
from icem_guard.tables.labelled import Examples
from icem_guard.tables.results import ResultColumns
from icem_guard.tables.writing import write_table
from icem_guard.ui.state.corrections import NO_CORRECTION, Correction, Corrections
from icem_guard.ui.state.runs import Run

LOW_CONFIDENCE = 0.7
FLAGS = ("wrong", "unsure", "no decision", "rules disagree", "differs from the log", "labelled by you")


class Decided(NamedTuple):
    position: int
    number: int
    text: str
    prediction: Prediction
    rule: str
    # The person's label, or else the file's.
    truth: str | None
    correction: Correction | None
    flags: list[str]


class Results:
    """Of the decisions that had arrived when it was made. After a correction, ask for new ones."""

    def __init__(self, run: Run, corrections: Corrections) -> None:
        self.run, self.sheet, self.task, self.corrections = run, run.sheet, run.model.task, corrections
        self.decided = len(run.predictions)
        self.file_truth = run.sheet.truth(self.task)

    @cached_property
    def rows(self) -> list[Decided]:
        return list(map(self.row, range(self.decided)))

    @property
    def corrected(self) -> list[int]:
        return sorted(self.corrections.by_position)

    @property
    def lessons(self) -> dict[int, tuple[str | None, dict[str, bool]]]:
        """What learning would be told of each corrected row."""
        return {position: (self._truth(position), self.switched(position)) for position in self.corrected}

    @property
    def truths(self) -> list[str | None]:
        return list(map(self._truth, range(len(self.run.texts))))

    @cached_property
    def confusion(self) -> Counter[tuple[str, str | None]]:
        """By the true label and the model's."""
        return Counter((row.truth, row.prediction.label) for row in self.rows if row.truth is not None)

    @cached_property
    def scored(self) -> list[Decided]:
        """The labelled rows that show how the model does on new text.

        None do once it has learned this file's corrections: without those errors, the rest flatter it.
        """
        if any(self.run.taught[position] for position in self.corrected):
            return []
        return [row for row in self.rows if row.truth is not None and not self.run.taught[row.position]]

    @property
    def accuracy(self) -> float | None:
        right = sum(row.truth == row.prediction.label for row in self.scored)
        return right / len(self.scored) if self.scored else None

    @cached_property
    def counts(self) -> dict[str, Counter[Any]]:
        return {
            "flags": Counter(flag for row in self.rows for flag in row.flags),
            "labels": Counter(row.prediction.label for row in self.rows),
            "rules": Counter(row.rule for row in self.rows if row.rule),
        }

    def row(self, position: int) -> Decided:
        if not 0 <= position < self.decided:
            raise ICEMError("That row is not among the results yet.")
        run, truth = self.run, self._truth(position)
        made, source = run.predictions[position], self.sheet.rows[position]
        correction, label = self.corrections.by_position.get(position), made.label
        undecided = label is None and not (made.reason or "").startswith(NO_LABELS)
        marks = (
            truth is not None and truth != label,
            undecided or (label is not None and made.confidence < LOW_CONFIDENCE),
            undecided,
            bool(made.rivals),
            self._was_logged_otherwise(source.cells, label),
            correction is not None,
        )
        flags = [flag for flag, marked in zip(FLAGS, marks, strict=True) if marked]
        text, rule = run.texts[position], run.rules[position]
        return Decided(position, source.number, text, made, rule, truth, correction, flags)

    def switched(self, position: int) -> dict[str, bool]:
        """Less any concept that only an earlier policy had."""
        concepts = self.corrections.by_position.get(position, NO_CORRECTION).concepts
        return {name: value for name, value in concepts.items() if name in self.task.concepts}

    def following(self, position: int) -> Prediction:
        """What the model decides once the person's concepts are set."""
        reading, settings = self.run.readings[position], self.switched(position)
        if not settings or not isinstance(reading, Reading):
            return self.run.predictions[position]
        return decide_each(self.run.model, [reading.with_concepts(concept_settings(self.task, settings))])[0]

    def taught_label(self, position: int) -> str | None:
        """The label of a corrected row. It is never the model's own guess unless it follows."""
        return self._truth(position) or self.following(position).label

    def set_label(self, position: int, label: str | None) -> None:
        matched = None if label is None else self.task.match_label(label)
        self.corrections.set(position, self._correction(position)._replace(label=matched))

    def set_concept(self, position: int, concept: str, value: bool) -> None:
        """Setting it back to what the model found takes the correction back."""
        concept, correction = self.task.match_concept(concept), self._correction(position)
        concepts = {**correction.concepts, concept: value}
        if value == (self.row(position).prediction.concepts[concept] > TRUE_ABOVE):
            del concepts[concept]
        self.corrections.set(position, correction._replace(concepts=concepts))

    def confirm_concepts(self, position: int) -> None:
        correction, scores = self._correction(position), self.following(position).concepts
        concepts = {name: score > TRUE_ABOVE for name, score in scores.items()}
        self.corrections.set(position, correction._replace(concepts=concepts))

    def forget(self, position: int) -> None:
        self.corrections.set(position, NO_CORRECTION)

    def examples(self) -> Examples:
        """The corrected rows. A concept that nobody switched is left unknown."""
        rows = [self.row(position) for position in self.corrected]
        if not rows:
            raise ICEMError("There are no corrections yet. Choose a row, and correct it.")
        labels = [self.taught_label(row.position) for row in rows]
        for row, label in zip(rows, labels, strict=True):
            if label is None and self.task.labels:
                raise ICEMError(f"No label follows from the concepts of row {row.number}. Choose one for it.")
        concepts = [concept_settings(self.task, self.switched(row.position)) for row in rows]
        return Examples([row.text for row in rows], labels, np.array(concepts, dtype=np.float32))

    def write_corrections(self, path: Path) -> None:
        """A table that training can continue from."""
        examples, names = self.examples(), list(self.task.concepts)
        rows = (
            {"text": text, "label": label}
            | {name: int(value) for name, value in zip(names, values, strict=True) if not np.isnan(value)}
            for text, label, values in zip(examples.texts, examples.labels, examples.concepts, strict=True)
        )
        write_table(path, ["text", *(["label"] if self.task.labels else []), *names], rows)

    def write(self, path: Path) -> None:
        """The file's own columns, those that `predict` adds, and whether a person corrected the row."""
        ours = ResultColumns((*PREDICTION_COLUMNS, "corrected"), self.task.concepts)

        def cells(position: int) -> dict[str, Any]:
            if position >= self.decided:
                return {"icem_reason": "The run had not reached this row."}
            fields = self.following(position).model_dump(mode="json")
            correction = self.corrections.by_position.get(position)
            if correction and (label := self.taught_label(position)) != fields["label"]:
                source = "A person chose this label" if correction.label else "This is the file's label"
                reason = f"{source}. The model gave {fields['label'] or 'no decision'}."
                fields |= {"label": label, "rule": None, "confidence": None, "reason": reason}
            return ours.cells({**fields, "corrected": "yes" if correction else None})

        rows = ({**row.cells, **cells(position)} for position, row in enumerate(self.sheet.rows))
        write_table(path, [*self.sheet.columns, *ours.names], rows)

    def _truth(self, position: int) -> str | None:
        given = self.corrections.by_position.get(position, NO_CORRECTION).label
        return given or self.file_truth.labels[position]

    def _was_logged_otherwise(self, cells: dict[str, Any], label: str | None) -> bool:
        """Only this task's own records can be compared."""
        if not self.sheet.is_log or cells.get("task") != self.task.name:
            return False
        return (cell_text(cells.get("label")) or None) != label

    def _correction(self, position: int) -> Correction:
        row = self.row(position)
        if not row.prediction.concepts:
            raise ICEMError(f"Row {row.number} cannot be corrected. {row.prediction.reason}")
        return row.correction or NO_CORRECTION
