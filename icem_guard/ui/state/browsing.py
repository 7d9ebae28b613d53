"""How one window looks through a file's results: by filters, or along a queue of rows to label."""

from dataclasses import dataclass, field

from icem_guard.errors import ICEMError
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.ui.state.results import Decided, Results

ROWS_TO_REVIEW = 25


@dataclass
class Filters:
    """All must fit. An empty one lets every row through."""

    flag: str = ""
    truth: str = ""
    label: str = ""
    rule: str = ""
    concept: str = ""

    def passes(self, row: Decided) -> bool:
        return (
            (not self.flag or self.flag in row.flags)
            and self.truth in ("", row.truth)
            and self.label in ("", row.prediction.label)
            and self.rule in ("", row.rule)
            and (not self.concept or row.prediction.concepts.get(self.concept, 0) > TRUE_ABOVE)
        )


@dataclass
class Review:
    positions: list[int]
    at: int = 0

    @classmethod
    def of(cls, results: Results) -> "Review":
        """Rows with no label. If the file has labelled them all, those most worth a second look."""
        from icem_guard.evaluation.suggestions import worth_labelling

        rows = [row for row in results.rows if row.prediction.concepts and row.correction is None]
        seen = results.run.model.reader.was_labelled([row.text for row in rows])
        rows = [row for row, taught in zip(rows, seen, strict=True) if not taught]
        rows = [row for row in rows if row.truth is None] or rows
        if not rows:
            raise ICEMError("No row is left that you have not labelled and the model was not taught.")
        best = worth_labelling([row.text for row in rows], [row.prediction for row in rows], ROWS_TO_REVIEW)
        return cls([rows[index].position for index in best])

    @property
    def position(self) -> int | None:
        """None once the end is reached."""
        return self.positions[self.at] if self.at < len(self.positions) else None

    def go(self, at: int) -> None:
        self.at = max(0, min(at, len(self.positions)))


@dataclass
class Browsing:
    # The model's name, the file and its column of texts. Positions mean nothing under others.
    subject: tuple[str, ...] = ()
    filters: Filters = field(default_factory=Filters)
    selected: int | None = None
    review: Review | None = None

    @property
    def position(self) -> int | None:
        """Of the row that is being corrected."""
        return self.review.position if self.review else self.selected

    def rows(self, results: Results) -> list[Decided]:
        # The row being corrected stays in view, even if the correction takes it out of the filter.
        return [row for row in results.rows if self.filters.passes(row) or row.position == self.selected]
