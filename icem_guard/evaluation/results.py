"""What an evaluation finds. Every score is a fraction, and None where the data cannot give it."""

from typing import Any, Literal

from icem_guard.evaluation.changes import Changes
from icem_guard.logic.results import Prediction, Result
from icem_guard.logic.rules import SpelledRule

Interval = tuple[float, float]
# Some of an Evaluation's fields, by name.
Measures = dict[str, Any]
Cause = Literal["concepts", "rules", "off_topic", "unknown"]


class LabelScores(Result):
    rows: int
    precision: float | None
    recall: float | None
    recall_interval: Interval | None
    f1: float | None


class ConceptScores(Result):
    """`rows` have a value for the concept. `macro_f1` is the mean of the F1 for true and for false."""

    rows: int
    accuracy: float
    macro_f1: float
    majority_accuracy: float


class CalibrationBin(Result):
    rows: int
    confidence: float
    accuracy: float


class RuleScores(Result):
    """Of all texts, `coverage` is the share that the rule holds on. Of those, `precision` carry its label."""

    rule: SpelledRule
    decisions: int
    coverage: float
    precision: float | None


class Correction(Result):
    """The label accuracy when each wrong concept is corrected with this probability."""

    probability: float
    accuracy: float


class Mistake(Result):
    index: int
    text: str
    truth: str
    prediction: Prediction
    cause: Cause
    wrong_concepts: list[str]


class Evaluation(Result):
    """docs/evaluation.md defines each field."""

    format_version: int = 1
    task: str
    fingerprint: str
    rows: int
    trained_on: int

    accuracy: float
    accuracy_interval: Interval
    decided_accuracy: float | None
    majority_accuracy: float
    macro_f1: float
    macro_f1_interval: Interval
    undecided: float
    contested: float
    labels: dict[str, LabelScores]
    # Rows are true labels. Columns are the labels given, then no decision.
    confusion: list[list[int]]
    calibration_error: float | None
    calibration: list[CalibrationBin]

    concept_accuracy: float | None
    concept_macro_f1: float | None
    concept_calibration_error: float | None
    concepts: dict[str, ConceptScores]
    corrections: list[Correction]
    # By concept, then by label.
    cace: dict[str, dict[str, float]]
    cace_rows: int

    rule_holds: float | None
    rule_precision: float | None
    weak_rule_decisions: float | None
    rules: list[RuleScores]

    error_causes: dict[Cause, int]
    confident_errors: list[Mistake]
    changes: Changes | None = None
