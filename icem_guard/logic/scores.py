"""A model's own scores in words, the same in a terminal and on the page."""

from typing import NamedTuple

from icem_guard.logic.parts import Manifest
from icem_guard.logic.wording import percent

_NAMES = {
    "accuracy": "accuracy",
    "black_box_accuracy": "black box accuracy",
    "macro_f1": "macro F1",
    "undecided": "undecided",
    "contested": "contested",
    "concept_accuracy": "concept accuracy",
    "concept_micro_f1": "concept micro F1",
    "concept_mean_f1": "concept macro F1",
}


class Figure(NamedTuple):
    name: str
    value: str
    interval: str


def score_figures(manifest: Manifest) -> list[Figure]:
    def interval(key: str) -> str:
        bounds = manifest.intervals.get(key)
        return f"95% interval {percent(bounds[0])} to {percent(bounds[1])}" if bounds else ""

    scores = manifest.scores
    return [
        Figure(name, percent(scores[key]), interval(key)) for key, name in _NAMES.items() if key in scores
    ]


def score_heading(manifest: Manifest) -> str:
    """What the scores were measured on, or why there are none."""
    if not manifest.scores:
        return f"No score. {manifest.unscored or 'Measure the model with `icem-guard evaluate`.'}"
    rows = f"Validation scores, on {manifest.scores['validation_rows']:,.0f} rows"
    # Version 1 chose its book with those rows in view.
    return f"{rows}." if manifest.format_version == 1 else f"{rows} that nothing was fitted to."


def cost_of_rules(manifest: Manifest) -> str | None:
    accuracy, black_box = manifest.scores.get("accuracy"), manifest.scores.get("black_box_accuracy")
    if accuracy is None or black_box is None:
        return None
    points = round(100 * (black_box - accuracy), 1)
    if points <= 0:
        return "On these rows, a black box on the same encoder does no better."
    return f"On these rows, a black box on the same encoder is {points:.1f} points ahead."


def score_lines(manifest: Manifest) -> list[str]:
    figures = [
        f"  {name:<20}{value:>7}  {interval}".rstrip() for name, value, interval in score_figures(manifest)
    ]
    cost = cost_of_rules(manifest)
    return [score_heading(manifest), *figures, *([cost] if cost else [])]
