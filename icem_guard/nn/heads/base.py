"""What every head does: it is fitted to what a reader found, it decides, and it is mended."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.progress import Progress
from icem_guard.logic.decider import Book, Choice, Decider
from icem_guard.logic.parts import Parts
from icem_guard.logic.readings import Reading

RARE_SHARE = 0.1


class TrainingRows(NamedTuple):
    """The labelled training texts, as the trained reader reads them."""

    scores: Array  # (text, concept)
    vectors: Array  # (text, width)
    labels: Array
    concepts: Array  # what the reader was taught, NaN where unknown
    held_out: Array  # a mask of the texts that it was not fitted to


class Head(ABC):
    title: ClassVar[str]  # as a person chooses it
    writes: ClassVar[str | None] = None
    ordered: ClassVar[bool] = False
    needs_labels: ClassVar[bool] = True
    # Whether an encoder that is tuned for it reads sentences together by default.
    wants_context: ClassVar[bool] = False

    def __init__(self, parts: Parts) -> None:
        assert parts.manifest.network is not None
        self.parts, self.task, self.network = parts, parts.task, parts.manifest.network

    @classmethod
    @abstractmethod
    def fit(cls, parts: Parts, rows: TrainingRows, seed: int, progress: Progress) -> Parts:
        """A reader's parts, with this head's added."""

    @abstractmethod
    def mend(self, decider: Decider, reading: Reading, labels: Array, seed: int, progress: Progress) -> Parts:
        """Changed as little as it takes for these texts to get their labels under the decider's policy."""

    @abstractmethod
    def choices(self, reading: Reading, book: Book) -> list[Choice | None]: ...


def label_weights(labels: Array, size: int) -> Array:
    """Only a rare label counts for more, and by a square root: full balance would drown the other rows."""
    weights = np.bincount(labels, minlength=size).clip(1, max(1, RARE_SHARE * len(labels))) ** -0.5
    return np.asarray(weights / weights[labels].mean())
