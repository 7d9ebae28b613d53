"""An evaluation as plain text."""

from icem_guard.evaluation import findings
from icem_guard.evaluation.changes import Change
from icem_guard.evaluation.findings import NO_DECISION, Grid
from icem_guard.evaluation.results import Evaluation
from icem_guard.logic.gaps import GAP_ADVICE, gap_lines
from icem_guard.logic.wording import printable

_TEXT_WIDTH = 70


def summary(found: Evaluation) -> str:
    grids = [
        findings.headline(found),
        findings.label_grid(found),
        findings.confusion_grid(found),
        findings.confidence_grid(found),
        findings.concept_grid(found),
        findings.threshold_grid(found),
        findings.correction_grid(found),
        findings.effect_grid(found),
        findings.rule_grid(found),
    ]
    sections = [_aligned(grid) for grid in grids if grid.rows]
    if found.labels:
        sections.append(["Where the errors come from", *(f"  {line}" for line in findings.diagnosis(found))])
    if gaps := findings.shown_gaps(found):
        sections.append([*gap_lines(gaps), GAP_ADVICE])
    if found.changes is not None:
        sections.append([findings.comparison(found) or "", *map(_change, found.changes.changed)])
    return "\n\n".join("\n".join(printable(line, "�") for line in lines) for lines in sections)


def _aligned(grid: Grid) -> list[str]:
    rows = [grid.header, *grid.rows] if grid.header else grid.rows
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [grid.title, *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)]


def _change(change: Change) -> str:
    before, after = change.before.label or NO_DECISION, change.after.label or NO_DECISION
    text = " ".join(change.text.split())
    text = text if len(text) <= _TEXT_WIDTH else text[: _TEXT_WIDTH - 1] + "…"
    return f"  text {change.index + 1}: {before} -> {after} (true: {change.truth})  {text}"
