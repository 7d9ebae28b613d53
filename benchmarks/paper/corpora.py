"""The paper's four data sets, each read as one list of rows."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icem_guard import Task
from icem_guard.compute.arrays import Array
from icem_guard.reading.annotators import DEFAULT_ANNOTATOR
from icem_guard.tables.labelled import Examples, read_examples
from icem_guard.training.splits import label_indices, stratified_order

TRAIN, VALIDATION, TEST = range(3)
_FILES = ("train.csv", "validation.csv", "test.csv")


class Source(NamedTuple):
    folder: str
    task: str
    # How many of the task's concepts to use; None for all.
    concepts: int | None = None
    # An entailment model: the encoder and the annotator, unless others are named.
    model: str = DEFAULT_ANNOTATOR


SOURCES = {
    "cebab": Source("cebab", "restaurant", concepts=4),
    "cebab8": Source("cebab", "restaurant", concepts=8),
    "multiemo_it": Source(
        "multiemo_it", "multiemo_it", concepts=4, model="MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
    ),
    "drug": Source("drug", "drug"),
    "depression": Source("depression", "depression"),
}


@dataclass(frozen=True)
class Corpus:
    task: Task
    examples: Examples
    split: Array  # TRAIN, VALIDATION or TEST for each row, in that order

    @cached_property
    def labels(self) -> Array:
        return label_indices(self.task, self.examples)

    @property
    def has_concept_labels(self) -> bool:
        return not np.isnan(self.examples.concepts).all()

    def subset(self, rows: Array) -> "Corpus":
        return Corpus(self.task, self.examples.subset(rows), self.split[rows])

    def sample(self, among: Array, size: int | None, seed: int = 0) -> Array:
        """A mask of `size` of the rows that `among` marks, in the labels' proportions. None takes all."""
        rows = np.flatnonzero(among)
        chosen = rows[stratified_order(np.array(self.examples.labels)[rows], seed)[:size]]
        return np.isin(np.arange(len(among)), chosen)


def read_corpus(data: Path, source: Source) -> Corpus:
    task = Task.load(source.task)
    task = task.model_copy(update={"concepts": dict(list(task.concepts.items())[: source.concepts])})
    files = [read_examples(data / source.folder / name, task) for name in _FILES]
    return Corpus(
        task, Examples.joined(*files), np.repeat([TRAIN, VALIDATION, TEST], [len(file) for file in files])
    )
