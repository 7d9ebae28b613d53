"""An evaluation, or the changes between two models, as plain text."""

from collections.abc import Sequence

from icem_guard.evaluation import report_tables
from icem_guard.evaluation.changes import Change, Changes
from icem_guard.evaluation.report_tables import NO_DECISION
from icem_guard.evaluation.results import Evaluation
from icem_guard.logic.missing_concepts import GAP_ADVICE, gap_lines
from icem_guard.logic.wording import percent, printable
from icem_guard.tables.cells import shortened

_CHANGES_LISTED = 50


def summary(found: Evaluation) -> str:
    grids = [
        report_tables.headline(found),
        report_tables.label_grid(found),
        report_tables.confusion_grid(found),
        report_tables.confidence_grid(found),
        report_tables.concept_grid(found),
        report_tables.threshold_grid(found),
        report_tables.correction_grid(found),
        report_tables.effect_grid(found),
        report_tables.rule_grid(found),
    ]
    sections = [
        [title, *(f"  {line}" for line in aligned([header, *rows] if header else rows))]
        for title, header, rows in grids
        if rows
    ]
    if found.labels:
        sections.append(
            ["Where the errors come from", *(f"  {line}" for line in report_tables.diagnosis(found))]
        )
    if gaps := report_tables.shown_gaps(found):
        sections.append([*gap_lines(gaps), GAP_ADVICE])
    if found.changes is not None:
        sections.append([report_tables.comparison(found) or "", *map(_change, found.changes.changed)])
    return "\n\n".join("\n".join(printable(line, "�") for line in lines) for lines in sections)


def changes_summary(changes: Changes) -> str:
    lines = [f"{len(changes.changed):,} of {changes.rows:,} decisions change."]
    if changes.accuracy_before is None:
        lines += _listed("Changed", changes.changed)
    else:
        lines.append(
            f"Accuracy: {percent(changes.accuracy_before)} before, {percent(changes.accuracy_after)} after."
        )
        lines += _listed("Mended", changes.mended) + _listed("Regressed", changes.regressed)
        if others := [row for row in changes.changed if row.truth not in (row.before.label, row.after.label)]:
            lines += _listed("Changed, and still wrong", others)
        lines.append(f"Wrong before and after: {changes.still_wrong:,}")
    return "\n".join(map(printable, lines))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _listed(title: str, rows: Sequence[Change]) -> list[str]:
    lines = [f"{title}: {len(rows):,}", *map(_change, rows[:_CHANGES_LISTED])]
    if rest := rows[_CHANGES_LISTED:]:
        lines.append(f"  and {len(rest):,} more; `evaluate --against … --json` lists them all")
    return lines


def _change(change: Change) -> str:
    before, after = change.before.label or NO_DECISION, change.after.label or NO_DECISION
    truth = f" (true: {change.truth})" if change.truth else ""
    return f"  text {change.index + 1}: {before} -> {after}{truth}  {shortened(change.text)}"
