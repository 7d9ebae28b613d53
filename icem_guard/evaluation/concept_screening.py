"""Tries a task's concepts on labelled texts before any training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.evaluation.batches import annotate_each
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import Task
from icem_guard.reading.annotators import Annotator
from icem_guard.tables.labelled import Examples
from icem_guard.training.splits import stratified_order

_LEAST_INFORMATION = 0.02
_SAME_TEXTS = 0.85


class Usefulness(NamedTuple):
    concept: str
    frequency: float
    information: float  # the share of the label's entropy that knowing this concept removes
    flag: str | None


def assess_concepts(
    task: Task, examples: Examples, annotator: Annotator, limit: int, progress: Progress
) -> list[Usefulness]:
    sample = examples.subset(stratified_order(np.array(examples.labels), 0)[:limit])
    scores, failures = annotate_each(annotator, task, sample.texts, progress=progress)
    for row, error in failures.items():
        raise ICEMError(f'The annotator failed on "{sample.texts[row][:40]}…": {error}')
    return usefulness(list(task.concepts), scores > TRUE_ABOVE, sample.labels)


def usefulness(names: list[str], truths: Array, labels: Sequence[str | None]) -> list[Usefulness]:
    from sklearn.metrics import homogeneity_score

    findings = []
    for index, (name, column) in enumerate(zip(names, truths.T, strict=True)):
        information = float(homogeneity_score(labels, column))
        twins = [
            other
            for other, earlier in zip(names[:index], truths.T, strict=False)
            if (column & earlier).sum() >= _SAME_TEXTS * (column | earlier).sum()
        ]
        flag = None
        if column.all() or not column.any():
            flag = f"useless: {'always' if column.all() else 'never'} true"
        elif twins:
            flag = f"duplicate of {twins[0]}"
        elif information < _LEAST_INFORMATION:
            flag = "useless: says little about the label"
        findings.append(Usefulness(name, float(column.mean()), information, flag))
    return findings
