"""The report's plots. No user's text enters one, so no font can lack its letters."""

import base64
import io
import math
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from icem_guard.evaluation.results import ConceptScores, Evaluation

_INK, _WARM, _GREY = "#2457a6", "#b35c00", "#8a8f98"


def calibration_plot(found: Evaluation) -> str:
    figure, axes = _frame("Confidence", "Accuracy")
    bins, decided = found.calibration, sum(part.rows for part in found.calibration)
    axes.plot([0, 1], [0, 1], "--", color=_GREY, linewidth=1)
    axes.scatter(
        [part.confidence for part in bins],
        [part.accuracy for part in bins],
        s=[12 + 300 * part.rows / decided for part in bins],
        color=_INK,
        alpha=0.8,
        clip_on=False,
    )
    axes.set(xlim=(0, 1), ylim=(0, 1))
    return _data_address(figure)


def correction_plot(found: Evaluation) -> str:
    figure, axes = _frame("Wrong concepts corrected", "Label accuracy")
    accuracies = [point.accuracy for point in found.corrections]
    axes.plot([point.probability for point in found.corrections], accuracies, "o-", color=_INK, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(max(min(accuracies) - 0.05, 0), min(max(accuracies) + 0.05, 1)))
    return _data_address(figure)


def confidence_plot(found: Evaluation) -> str:
    figure, axes = _frame("Share of texts decided", "Accuracy on them")
    # Of the cut-offs that decide the same texts, the lowest is named.
    points = {
        point.decided: point for point in reversed(found.confidence_curve) if point.accuracy is not None
    }
    axes.plot(
        list(points), _gapped(point.accuracy for point in points.values()), "o-", color=_INK, clip_on=False
    )
    for point in points.values():
        place = point.decided, point.accuracy or 0
        axes.annotate(f"{point.min_confidence:g}", place, (3, 5), textcoords="offset points", fontsize=8)
    axes.set(xlim=(0, 1))
    return _data_address(figure)


def threshold_plot(scores: ConceptScores) -> str:
    figure, axes = _frame("", "", size=(2.6, 1.8))
    thresholds = [point.threshold for point in scores.curve]
    axes.plot(thresholds, _gapped(point.precision for point in scores.curve), color=_INK, clip_on=False)
    axes.plot(thresholds, _gapped(point.recall for point in scores.curve), "--", color=_WARM, clip_on=False)
    axes.axvline(scores.threshold, color=_GREY, linewidth=1)
    axes.set(xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    axes.xaxis.set_major_formatter("{x:g}")
    return _data_address(figure)


def _gapped(values: Iterable[float | None]) -> list[float]:
    return [math.nan if value is None else value for value in values]


def _frame(across: str, up: str, size: tuple[float, float] = (4.6, 3.2)) -> tuple[Figure, Axes]:
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure, axes


def _data_address(figure: Figure) -> str:
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()
