"""The decisions that another model, or another policy, changes."""

from collections.abc import Sequence

from icem_guard.errors import ICEMError
from icem_guard.logic.results import Prediction, Result
from icem_guard.model import ICEM


class Change(Result):
    """One text whose label differs. `index` counts from 0, and `truth` is None where no label was given."""

    index: int
    text: str
    truth: str | None
    before: Prediction
    after: Prediction


class Changes(Result):
    """No decision counts as wrong. The accuracies are on the rows that have a label, and None if none has."""

    rows: int
    changed: list[Change]
    accuracy_before: float | None
    accuracy_after: float | None
    unlabelled: int = 0

    @property
    def mended(self) -> list[Change]:
        return [row for row in self.changed if row.truth is not None and row.after.label == row.truth]

    @property
    def regressed(self) -> list[Change]:
        return [row for row in self.changed if row.truth is not None and row.before.label == row.truth]

    @property
    def still_wrong(self) -> int:
        """How many rows are wrong both before and after, whether or not their label changed."""
        if self.accuracy_after is None:
            return 0
        return round((1 - self.accuracy_after) * (self.rows - self.unlabelled)) - len(self.regressed)


def compare_models(
    before: ICEM, after: ICEM, texts: Sequence[str], labels: Sequence[str | None] | None = None
) -> Changes:
    """Run both models on the texts and list those whose label differs."""
    if isinstance(texts, str):
        raise ICEMError("Give the texts to compare on as a list, not as one string.")
    if labels is not None and len(labels) != len(texts):
        raise ICEMError(f"There are {len(texts)} texts but {len(labels)} labels. Give one label for each.")
    check_comparable(before, after)
    given: Sequence[str | None] = [None] * len(texts) if labels is None else labels
    truths = [None if label is None else before.task.match_label(str(label)) for label in given]
    return compare_predictions(before.predict(texts), after.predict(texts), texts, truths)


def check_comparable(before: ICEM, after: ICEM) -> None:
    if set(before.task.labels) != set(after.task.labels):
        raise ICEMError(
            "The two models cannot be compared, because their labels differ: "
            f"{', '.join(before.task.labels)} against {', '.join(after.task.labels)}."
        )


def compare_predictions(
    before: Sequence[Prediction],
    after: Sequence[Prediction],
    texts: Sequence[str],
    truths: Sequence[str | None],
    among: Sequence[int] | None = None,
) -> Changes:
    """`among` has the indices of the rows to compare, if not all."""
    rows = range(len(texts)) if among is None else among
    labelled = [at for at in rows if truths[at] is not None]

    def accuracy(made: Sequence[Prediction]) -> float | None:
        return sum(made[at].label == truths[at] for at in labelled) / len(labelled) if labelled else None

    changed = [
        Change(index=at, text=texts[at], truth=truths[at], before=before[at], after=after[at])
        for at in rows
        if before[at].label != after[at].label
    ]
    return Changes(
        rows=len(rows),
        changed=changed,
        accuracy_before=accuracy(before),
        accuracy_after=accuracy(after),
        unlabelled=len(rows) - len(labelled),
    )
