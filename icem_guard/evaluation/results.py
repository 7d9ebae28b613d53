"""What an evaluation finds. Every score is a fraction, and None where the data cannot give it."""

from typing import Literal

from icem_guard.evaluation.changes import Changes
from icem_guard.logic.results import Prediction, Result
from icem_guard.logic.rules import SpelledRule

Interval = tuple[float, float]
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


class LabelMeasures(Result):
    accuracy: float
    accuracy_interval: Interval
    decided_accuracy: float | None
    majority_accuracy: float
    macro_f1: float
    macro_f1_interval: Interval
    undecided: float
    labels: dict[str, LabelScores]
    # Rows are true labels. Columns are the labels given, then no decision.
    confusion: list[list[int]]


class ConceptMeasures(Result):
    concept_accuracy: float | None = None
    concept_macro_f1: float | None = None
    concept_calibration_error: float | None = None
    concepts: dict[str, ConceptScores]


class RuleMeasures(Result):
    contested: float
    rule_holds: float | None = None
    rule_precision: float | None = None
    weak_rule_decisions: float | None = None
    rules: list[RuleScores]


class _Versioned(Result):
    format_version: int = 1


# The last base's fields come first.
class Evaluation(RuleMeasures, ConceptMeasures, LabelMeasures, _Versioned):
    """docs/evaluation.md defines each field."""

    task: str
    fingerprint: str
    rows: int
    trained_on: int
    calibration_error: float | None
    calibration: list[CalibrationBin]
    corrections: list[Correction]
    cace: dict[str, dict[str, float]]  # by concept, then by label
    cace_rows: int
    error_causes: dict[Cause, int]
    confident_errors: list[Mistake]
    changes: Changes | None = None
