"""An evaluation in words and rows, the same in a terminal and on the page."""

from typing import NamedTuple

from icem_guard.evaluation.results import Evaluation, Interval
from icem_guard.logic.wording import percent

NO_DECISION = "no decision"
_RULES_LISTED = 40


class Grid(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def _row(name: str, count: int, *shares: float | None) -> list[str]:
    return [name, f"{count:,}", *map(percent, shares)]


def _between(interval: Interval | None) -> str:
    return "–" if interval is None else f"{percent(interval[0])} to {percent(interval[1])}"


def headline(found: Evaluation) -> Grid:
    error = "–" if found.calibration_error is None else f"{found.calibration_error:.3f}"
    rows = [
        ["Accuracy", percent(found.accuracy), f"95% interval {_between(found.accuracy_interval)}"],
        ["Majority baseline", percent(found.majority_accuracy), "always giving the commonest label"],
        ["Macro F1", percent(found.macro_f1), f"95% interval {_between(found.macro_f1_interval)}"],
        ["No decision", percent(found.undecided), "counted as wrong above"],
        ["Accuracy when decided", percent(found.decided_accuracy), "on the texts that got a label"],
        ["Contested", percent(found.contested), "a rule for another label also holds"],
        ["Calibration error", error, "the mean gap between confidence and accuracy"],
    ]
    if found.concepts:
        macro_f1 = f"macro F1 {percent(found.concept_macro_f1)}"
        rows.append(["Concept accuracy", percent(found.concept_accuracy), macro_f1])
    if found.rule_holds is not None:
        weak = percent(found.weak_rule_decisions)
        rows += [
            ["Rule shown holds", percent(found.rule_holds), "on the concepts shown"],
            ["Rule precision", percent(found.rule_precision), "the mean, for the rule shown"],
            ["Weak rules", weak, "decisions on a rule with precision under 50%"],
        ]
    return Grid(f"{found.task}, on {found.rows:,} texts", [], rows)


def label_grid(found: Evaluation) -> Grid:
    rows = [
        [*_row(name, label.rows, label.precision, label.recall, label.f1), _between(label.recall_interval)]
        for name, label in found.labels.items()
    ]
    return Grid("Labels", ["label", "texts", "precision", "recall", "F1", "recall, 95% interval"], rows)


def confusion_grid(found: Evaluation) -> Grid:
    rows = [
        [name, *(f"{count:,}" for count in counts)]
        for name, counts in zip(found.labels, found.confusion, strict=True)
    ]
    return Grid("Confusion", ["true \\ given", *found.labels, NO_DECISION], rows)


def concept_grid(found: Evaluation) -> Grid:
    rows = [
        _row(name, scores.rows, scores.accuracy, scores.majority_accuracy, scores.macro_f1)
        for name, scores in found.concepts.items()
    ]
    return Grid("Concepts", ["concept", "texts", "accuracy", "majority", "macro F1"], rows)


def correction_grid(found: Evaluation) -> Grid:
    rows = [[percent(point.probability, 0), percent(point.accuracy)] for point in found.corrections]
    return Grid("Accuracy as wrong concepts are corrected", ["corrected", "accuracy"], rows)


def effect_grid(found: Evaluation) -> Grid:
    rows = [
        [name, *(f"{effect:+.2f}" for effect in effects.values())] for name, effects in found.cace.items()
    ]
    return Grid(f"Causal concept effect, on {found.cace_rows:,} texts", ["concept", *found.labels], rows)


def rule_grid(found: Evaluation) -> Grid:
    listed = found.rules[:_RULES_LISTED]
    rows = [_row(str(rule.rule), rule.decisions, rule.coverage, rule.precision) for rule in listed]
    title = (
        "Rules" if len(rows) == len(found.rules) else f"The {len(rows)} most used of {len(found.rules)} rules"
    )
    return Grid(title, ["rule", "decisions", "coverage", "precision"], rows)


def diagnosis(found: Evaluation) -> list[str]:
    """Where the errors come from, the commonest cause first, and what mends each."""
    errors = sum(found.error_causes.values())
    if not errors:
        return ["There are no errors on these texts."]
    advice = {
        "concepts": "Concepts: {}. With the true concepts the label is right. "
        "Correct those concepts and train on them, or sharpen their statements.",
        "rules": "Rules: {}. The label is wrong even with the true concepts. "
        "Pin or ban a rule, or add a concept that tells these texts apart.",
        "off_topic": "Turned away as off-topic: {}. Train on more texts like these.",
        "unknown": "Concepts or rules: {}. To tell which, fill in the concept columns of these rows.",
    }
    return [
        advice[cause].format(f"{count:,} of {errors:,} errors")
        for cause, count in sorted(found.error_causes.items(), key=lambda pair: -pair[1])
        if count
    ]


def comparison(found: Evaluation) -> str | None:
    if (changes := found.changes) is None:
        return None
    return (
        f"The other model changes {len(changes.changed):,} of {changes.rows:,} decisions: "
        f"{len(changes.mended):,} mended, {len(changes.regressed):,} regressed. "
        f"Accuracy goes from {percent(changes.accuracy_before)} to {percent(changes.accuracy_after)}."
    )
