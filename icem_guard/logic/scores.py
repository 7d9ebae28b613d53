"""A model's own scores in words, the same in a terminal and on the page."""

from typing import NamedTuple

from icem_guard.logic.parts import Manifest
from icem_guard.logic.wording import percent

_NAMES = {
    "accuracy": "accuracy",
    "black_box_accuracy": "black box accuracy",
    "commonest_label": "commonest label",
    "macro_f1": "macro F1",
    "undecided": "undecided",
    "contested": "contested",
    "concept_accuracy": "concept accuracy",
    "concept_micro_f1": "concept micro F1",
    "concept_mean_f1": "concept mean F1",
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


def comparisons(manifest: Manifest) -> list[str]:
    """How the model stands against always giving the commonest label, and against its black box."""
    scores, lines = manifest.scores, []
    if "commonest_label" in scores and scores["accuracy"] <= scores["commonest_label"]:
        lines.append("It does no better than always giving the commonest label. Add concepts or rows.")
    if "black_box_accuracy" in scores:
        points = round(100 * (scores["black_box_accuracy"] - scores["accuracy"]), 1)
        standing = f"is {points:.1f} points ahead" if points > 0 else "does no better"
        lines.append(f"On these rows, a black box on the same encoder {standing}.")
    return lines


def score_lines(manifest: Manifest) -> list[str]:
    figures = [
        f"  {name:<20}{value:>7}  {interval}".rstrip() for name, value, interval in score_figures(manifest)
    ]
    return [score_heading(manifest), *figures, *comparisons(manifest)]
