"""An evaluation in words and rows, the same in a terminal and on the page."""

from typing import NamedTuple

from icem_guard.evaluation.results import ConceptScores, Evaluation, Interval
from icem_guard.logic.missing_concepts import Gap
from icem_guard.logic.wording import percent

NO_DECISION = "no decision"
_RULES_LISTED = 40
_THRESHOLDS_LISTED = (0.1, 0.3, 0.5, 0.7, 0.9)


class Grid(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def _row(name: str, count: int, *shares: float | None) -> list[str]:
    return [name, f"{count:,}", *map(percent, shares)]


def _between(interval: Interval | None) -> str:
    return "–" if interval is None else f"{percent(interval[0])} to {percent(interval[1])}"


def headline(found: Evaluation) -> Grid:
    rows = _decision_figures(found) if found.labels else []
    if found.concepts:
        rows += [
            ["Concept micro F1", percent(found.concept_micro_f1), "over every concept in every text"],
            ["Concept mean F1", percent(found.concept_mean_f1), "the mean over the concepts that occur"],
            ["Concept accuracy", percent(found.concept_accuracy), "true and false alike"],
        ]
    if found.rule_holds is not None:
        weak = percent(found.weak_rule_decisions)
        rows += [
            ["Rule shown holds", percent(found.rule_holds), "on the concepts shown"],
            ["Rule precision", percent(found.rule_precision), "the mean, for the rule shown"],
            ["Weak rules", weak, "decisions on a rule with precision under 50%"],
        ]
    return Grid(f"{found.task}, on {found.rows:,} texts", [], rows)


def _decision_figures(found: Evaluation) -> list[list[str]]:
    error = "–" if found.calibration_error is None else f"{found.calibration_error:.3f}"
    black_box = [
        "Black box",
        percent(found.black_box_accuracy),
        "accuracy with the same encoder and no rules",
    ]
    return [
        ["Accuracy", percent(found.accuracy), f"95% interval {_between(found.accuracy_interval)}"],
        *([] if found.black_box_accuracy is None else [black_box]),
        ["Majority baseline", percent(found.majority_accuracy), "always giving the commonest label"],
        ["Macro F1", percent(found.macro_f1), f"95% interval {_between(found.macro_f1_interval)}"],
        ["No decision", percent(found.undecided), "counted as wrong above"],
        ["Accuracy when decided", percent(found.decided_accuracy), "on the texts that got a label"],
        ["Contested", percent(found.contested), "a rule for another label also holds"],
        ["Calibration error", error, "the mean gap between confidence and accuracy"],
    ]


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
        [
            name,
            f"{scores.rows:,}",
            f"{scores.true_rows or 0:,}",
            *map(
                percent,
                (scores.precision, scores.recall, scores.f1, scores.accuracy, scores.majority_accuracy),
            ),
        ]
        for name, scores in found.concepts.items()
    ]
    header = ["concept", "texts", "true in", "precision", "recall", "F1", "accuracy", "majority"]
    return Grid("Concepts", header, rows)


def threshold_grid(found: Evaluation) -> Grid:
    def row(name: str, scores: ConceptScores) -> list[str]:
        shown = [point for point in scores.curve if point.threshold in _THRESHOLDS_LISTED]
        cells = [f"{percent(point.precision, 0)} / {percent(point.recall, 0)}" for point in shown]
        return [name, f"{scores.threshold:g}", *cells]

    rows = [row(name, scores) for name, scores in found.concepts.items() if scores.true_rows]
    header = ["concept", "now", *map(str, _THRESHOLDS_LISTED)]
    return Grid("Precision / recall at each threshold, for a policy's 'thresholds'", header, rows)


def confidence_grid(found: Evaluation) -> Grid:
    rows = [
        [f"{point.min_confidence:g}", percent(point.decided), percent(point.accuracy)]
        for point in found.confidence_curve
    ]
    return Grid("Accuracy against the share decided", ["min_confidence", "decided", "accuracy"], rows)


def correction_grid(found: Evaluation) -> Grid:
    rows = [[percent(point.probability, 0), percent(point.accuracy)] for point in found.corrections]
    return Grid("Accuracy as wrong concepts are corrected", ["corrected", "accuracy"], rows)


def effect_grid(found: Evaluation) -> Grid:
    def cell(name: str, label: str) -> str:
        in_score = f" (score {found.cace_score[name][label]:+.2f})" if found.cace_score else ""
        return f"{found.cace[name][label]:+.2f}{in_score}"

    rows = [[name, *(cell(name, label) for label in effects)] for name, effects in found.cace.items()]
    return Grid(f"Causal concept effect, on {found.cace_rows:,} texts", ["concept", *found.labels], rows)


def rule_grid(found: Evaluation) -> Grid:
    listed = found.rules[:_RULES_LISTED]
    rows = [
        _row(str(rule.rule), rule.decisions, rule.decision_precision, rule.coverage, rule.precision)
        for rule in listed
    ]
    title = (
        "Rules" if len(rows) == len(found.rules) else f"The {len(rows)} most used of {len(found.rules)} rules"
    )
    return Grid(title, ["rule", "decides", "right on those", "coverage", "precision"], rows)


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
        "unread": "Could not be read: {}. They are in another language, or in unknown characters.",
        "unsure": "Under the policy's 'min_confidence': {}. Lower it to have more of them decided.",
        "unknown": "Concepts or rules: {}. To tell which, fill in the concept columns of these rows.",
    }
    return [
        advice[cause].format(f"{count:,} of {errors:,} errors")
        for cause, count in sorted(found.error_causes.items(), key=lambda pair: -pair[1])
        if count
    ]


def shown_gaps(found: Evaluation) -> list[Gap]:
    """None where a black box shows that the rules lose nothing."""
    ahead = found.black_box_accuracy is None or found.black_box_accuracy > (found.accuracy or 0)
    return found.gaps if ahead else []


def comparison(found: Evaluation) -> str | None:
    if (changes := found.changes) is None:
        return None
    return (
        f"The other model changes {len(changes.changed):,} of {changes.rows:,} decisions: "
        f"{len(changes.mended):,} mended, {len(changes.regressed):,} regressed. "
        f"Accuracy goes from {percent(changes.accuracy_before)} to {percent(changes.accuracy_after)}."
    )
