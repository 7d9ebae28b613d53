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
    """No decision counts as wrong. The accuracies are None where no labels were given."""

    rows: int
    changed: list[Change]
    accuracy_before: float | None
    accuracy_after: float | None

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
        return self.rows - round(self.accuracy_after * self.rows) - len(self.regressed)


def compare_models(
    before: ICEM, after: ICEM, texts: Sequence[str], labels: Sequence[str | None] | None = None
) -> Changes:
    """Run both models on the texts and list those whose label differs."""
    if isinstance(texts, str):
        raise ICEMError("Give the texts to compare on as a list, not as one string.")
    if labels is not None and len(labels) != len(texts):
        raise ICEMError(f"There are {len(texts)} texts but {len(labels)} labels. Give one label for each.")
    check_comparable(before, after)
    return compare_predictions(before.predict(texts), after.predict(texts), texts, labels)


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
    labels: Sequence[str | None] | None,
) -> Changes:
    truths: Sequence[str | None] = [None] * len(texts) if labels is None else labels

    def accuracy(predictions: Sequence[Prediction]) -> float | None:
        if all(truth is None for truth in truths):
            return None
        return sum(made.label == truth for made, truth in zip(predictions, truths, strict=True)) / len(texts)

    changed = [
        Change(index=index, text=text, truth=truth, before=old, after=new)
        for index, (text, truth, old, new) in enumerate(zip(texts, truths, before, after, strict=True))
        if old.label != new.label
    ]
    return Changes(
        rows=len(texts), changed=changed, accuracy_before=accuracy(before), accuracy_after=accuracy(after)
    )
