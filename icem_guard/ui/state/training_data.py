"""What the chosen files offer to training: labels, columns of concepts, and texts with neither."""

from collections import Counter
from itertools import chain, zip_longest

from icem_guard.errors import ICEMError
from icem_guard.logic.names import name_key
from icem_guard.logic.task import Task
from icem_guard.tables.cells import trimmed
from icem_guard.tables.labelled import CHECKED, Examples, read_examples, read_pool
from icem_guard.ui.state.sheets import Sheet

MAX_LABELS = 20
_MARKS = {"", "0", "1", "yes", "no", "true", "false"}


class TrainingData:
    def __init__(self, labelled: Sheet | None, pool: Sheet | None) -> None:
        self.sheets = [sheet for sheet in dict.fromkeys((labelled, pool)) if sheet]
        # Columns of nothing but yes and no, which training can learn concepts from.
        self.marked_columns = _marked_columns(labelled) if labelled else []
        # A file with nothing to teach is a pool, whichever way it came in.
        self.labelled = labelled if labelled and (labelled.label_column or self.marked_columns) else None
        self.pools = [sheet for sheet in self.sheets if sheet is not self.labelled]
        # Its labels may be under a name that the page does not know.
        self.unasked = labelled if labelled and _may_hold_labels(labelled) else None
        self.labels: dict[str, int] = {}
        self.problem = ""
        self._by_label: dict[str, list[int]] = {}
        if labelled and labelled.label_column:
            self._count(labelled.label_column, labelled.column(labelled.label_column))

    def check(self) -> None:
        if not self.sheets:
            raise ICEMError("Upload a file of texts first, with labels or without.")
        if self.problem:
            raise ICEMError(self.problem)
        for sheet in self.sheets:
            sheet.texts()

    def examples(self, task: Task) -> Examples | None:
        if (sheet := self.labelled) is None:
            return None
        return read_examples(
            sheet.table, task, text_column=sheet.text_column, label_column=sheet.label_column
        )

    def pool(self, task: Task) -> list[str] | None:
        return [
            text for sheet in self.pools for text in read_pool(sheet.table, task, sheet.text_column)
        ] or None

    def samples(self, count: int) -> dict[str, list[str]]:
        """Some texts of each label, or under "" if there are no labels."""
        texts = self.sheets[0].texts()
        groups = self._by_label or {"": list(range(len(texts)))}
        return {
            label: [texts[at] for at in rows if texts[at].strip()][:count] for label, rows in groups.items()
        }

    def mixed_samples(self, count: int) -> list[tuple[str, str]]:
        groups = [[(text, label) for text in texts] for label, texts in self.samples(count).items()]
        return [row for row in chain.from_iterable(zip_longest(*groups)) if row][:count]

    def _count(self, column: str, cells: list[str]) -> None:
        spellings: dict[str, str] = {}
        labels = [
            spellings.setdefault(name_key(label), label) if label else "" for label in map(trimmed, cells)
        ]
        counts = Counter(filter(None, labels))
        if 2 <= len(counts) <= MAX_LABELS:
            self.labels = dict(sorted(counts.items()))
            self._by_label = {
                name: [at for at, label in enumerate(labels) if label == name] for name in self.labels
            }
        else:
            self.problem = (
                f"The page needs 2 to {MAX_LABELS} different labels, and the column "
                f"'{column}' holds {len(counts):,}. Is it the right one?"
            )


def _may_hold_labels(sheet: Sheet) -> bool:
    if sheet.label_column or sheet.has_no_labels or sheet.is_log:
        return False
    others = (set(sheet.column(column)) - {""} for column in sheet.columns if column != sheet.text_column)
    return any(2 <= len(values) <= MAX_LABELS for values in others)


def _marked_columns(sheet: Sheet) -> list[str]:
    return [
        column
        for column in sheet.columns
        if column not in (sheet.text_column, sheet.label_column, CHECKED)
        and not sheet.is_log
        and {""} != {cell.strip().casefold() for cell in sheet.column(column)} <= _MARKS
    ]
