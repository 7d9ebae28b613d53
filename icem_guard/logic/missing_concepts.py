"""Where a concept is missing: texts that have the same true concepts and different labels."""

import textwrap
from collections.abc import Sequence

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.logic.results import Result
from icem_guard.logic.task import Task

GAP_ADVICE = "`icem-guard propose --from MODEL --data FILE` drafts concepts for them."
_GROUPS = 5
_EXAMPLES = 4
_SHOWN_EXAMPLES = 2
_SHOWN_LABELS = 3
_SHOWN_CHARACTERS = 100


class Gap(Result):
    """No rule can tell these texts apart. Both mappings are by true label, the commonest first."""

    concepts: list[str]
    rows: dict[str, int]
    examples: dict[str, list[str]]
    # How many more of them a black box labels rightly. None where the model has no black box.
    black_box_lead: int | None


def find_gaps(
    task: Task, texts: Sequence[str], truths: Array, labels: Array, given: Array, black_box: Array
) -> list[Gap]:
    """The groups that cost most. Labels are indices, and -1 is none."""
    groups: dict[tuple[bool, ...], list[int]] = {}
    for row in np.flatnonzero(labels >= 0).tolist():
        groups.setdefault(tuple(truths[row].tolist()), []).append(row)
    gaps = []
    for pattern, rows in groups.items():
        by_label: dict[str, list[str]] = {}
        # A text that the black box gets right says what it takes to tell, and a short one is quickly read.
        for row in sorted(rows, key=lambda row: (black_box[row] != labels[row], len(texts[row]))):
            by_label.setdefault(task.labels[labels[row]], []).append(texts[row])
        if len(by_label) > 1 and (given[rows] != labels[rows]).any():
            commonest = sorted(by_label, key=lambda label: -len(by_label[label]))
            lead = int((black_box[rows] == labels[rows]).sum() - (given[rows] == labels[rows]).sum())
            gap = Gap(
                concepts=[name for name, true in zip(task.concepts, pattern, strict=True) if true],
                rows={label: len(by_label[label]) for label in commonest},
                examples={label: by_label[label][:_EXAMPLES] for label in commonest},
                black_box_lead=lead if (black_box >= 0).any() else None,
            )
            gaps.append(gap)
    return sorted(gaps, key=_cost, reverse=True)[:_GROUPS]


def gap_title(gap: Gap) -> str:
    counts = ", ".join(f"{count:,} {label}" for label, count in gap.rows.items())
    return f"{' & '.join(gap.concepts) or 'No concept'}: {counts}"


def gap_examples(gap: Gap) -> list[tuple[str, str]]:
    """The few that are shown, each after its label."""
    shown = list(gap.examples.items())[:_SHOWN_LABELS]
    return [(label, text) for label, texts in shown for text in texts[:_SHOWN_EXAMPLES]]


def gap_lines(gaps: Sequence[Gap]) -> list[str]:
    lines = ["These texts have the same concepts and different labels, so a concept is missing there:"]
    for gap in gaps:
        lines.append(f"  {gap_title(gap)}")
        for label, text in gap_examples(gap):
            opening = textwrap.wrap(text, _SHOWN_CHARACTERS, max_lines=1, placeholder="…")
            lines.append(f"    {label}: {''.join(opening)}")
    return lines


def _cost(gap: Gap) -> tuple[int, int]:
    return gap.black_box_lead or 0, sum(gap.rows.values()) - max(gap.rows.values())
