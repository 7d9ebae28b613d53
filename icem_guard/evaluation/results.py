"""What an evaluation finds. Every score is a fraction, and None where the data cannot give it."""

from typing import Any, Literal, Self

from pydantic import Field

from icem_guard.compute.arrays import Array
from icem_guard.evaluation.changes import Changes
from icem_guard.logic.missing_concepts import Gap
from icem_guard.logic.results import Prediction, Result
from icem_guard.logic.rules import TRUE_ABOVE, SpelledRule

Interval = tuple[float, float]
# Some of an Evaluation's fields, by name.
Measures = dict[str, Any]
Cause = Literal["concepts", "rules", "off_topic", "unknown", "unread", "unsure"]


class LabelScores(Result):
    rows: int
    precision: float | None
    recall: float | None
    recall_interval: Interval | None
    f1: float | None


class ThresholdPoint(Result):
    """How well a concept is found when it counts as true above this threshold."""

    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None

    @classmethod
    def of(cls, true: Array, scores: Array, threshold: float) -> Self:
        found = scores > threshold
        hits, trues, founds = (true & found).sum(), true.sum(), found.sum()
        return cls(
            threshold=threshold,
            precision=hits / founds if founds else None,
            recall=hits / trues if trues else None,
            f1=2 * hits / (trues + founds) if trues + founds else None,
        )


class ConfidencePoint(Result):
    """Under this `min_confidence`, the share of texts that are decided, and the accuracy on them."""

    min_confidence: float
    decided: float
    accuracy: float | None


class ConceptScores(Result):
    """`rows` have a value for the concept. `macro_f1` is the mean of the F1 for true and for false."""

    rows: int
    accuracy: float
    macro_f1: float
    majority_accuracy: float
    true_rows: int | None = None
    threshold: float = TRUE_ABOVE
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    curve: list[ThresholdPoint] = Field(default_factory=list)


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
    # Of its `decisions`, the share that are right.
    decision_precision: float | None = None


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
    """docs/evaluation.md defines the measures. With no labels, only those about concepts are filled."""

    format_version: int = 1
    task: str
    fingerprint: str
    rows: int
    trained_on: int

    accuracy: float | None = None
    accuracy_interval: Interval | None = None
    decided_accuracy: float | None = None
    majority_accuracy: float | None = None
    black_box_accuracy: float | None = None
    macro_f1: float | None = None
    macro_f1_interval: Interval | None = None
    undecided: float | None = None
    contested: float | None = None
    labels: dict[str, LabelScores] = Field(default_factory=dict)
    # Rows are true labels. Columns are the labels given, then no decision.
    confusion: list[list[int]] = Field(default_factory=list)
    calibration_error: float | None = None
    calibration: list[CalibrationBin] = Field(default_factory=list)
    confidence_curve: list[ConfidencePoint] = Field(default_factory=list)

    concept_accuracy: float | None
    concept_macro_f1: float | None
    concept_micro_f1: float | None = None
    concept_mean_f1: float | None = None
    concept_calibration_error: float | None
    concepts: dict[str, ConceptScores]
    corrections: list[Correction] = Field(default_factory=list)
    # By concept, then by label.
    cace: dict[str, dict[str, float]] = Field(default_factory=dict)
    cace_score: dict[str, dict[str, float]] = Field(default_factory=dict)
    cace_rows: int = 0

    rule_holds: float | None = None
    rule_precision: float | None = None
    weak_rule_decisions: float | None = None
    rules: list[RuleScores] = Field(default_factory=list)

    error_causes: dict[Cause, int] = Field(default_factory=dict)
    confident_errors: list[Mistake] = Field(default_factory=list)
    gaps: list[Gap] = Field(default_factory=list)
    changes: Changes | None = None
