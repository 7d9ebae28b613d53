"""Text for a person at a terminal."""

from collections.abc import Sequence

from icem_guard.evaluation import Change, Changes
from icem_guard.evaluation.findings import NO_DECISION
from icem_guard.logic.wording import percent, printable

_CHANGES_SHOWN = 50
_TEXT_SHOWN = 70


def print_changes(changes: Changes) -> None:
    print(f"{len(changes.changed):,} of {changes.rows:,} decisions change.")
    if changes.accuracy_before is None:
        _print_rows("Changed", changes.changed)
        return
    print(f"Accuracy: {percent(changes.accuracy_before)} before, {percent(changes.accuracy_after)} after.")
    _print_rows("Mended", changes.mended)
    _print_rows("Regressed", changes.regressed)
    if others := [row for row in changes.changed if row.truth not in (row.before.label, row.after.label)]:
        _print_rows("Changed, and still wrong", others)
    print(f"Wrong before and after: {changes.still_wrong:,}")


def _print_rows(title: str, rows: Sequence[Change]) -> None:
    print(f"{title}: {len(rows):,}")
    for row in rows[:_CHANGES_SHOWN]:
        text = row.text if len(row.text) <= _TEXT_SHOWN else f"{row.text[:_TEXT_SHOWN]}…"
        before, after = row.before.label or NO_DECISION, row.after.label or NO_DECISION
        print(printable(f"  text {row.index + 1}: {before} -> {after}  {text}"))
    if len(rows) > _CHANGES_SHOWN:
        print(f"  and {len(rows) - _CHANGES_SHOWN:,} more; `evaluate --against … --json` lists them all")
