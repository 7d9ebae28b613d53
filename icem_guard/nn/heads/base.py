"""What every head has. A head imports torch only to train, so that an exported one decides without it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from icem_guard.compute.arrays import Array, softmax
from icem_guard.compute.graphs import Graph
from icem_guard.logic.decider import Book, Choice, check_finite, concepts_of
from icem_guard.logic.parts import Network
from icem_guard.logic.readings import Reading
from icem_guard.logic.rules import Rule
from icem_guard.logic.task import Task

if TYPE_CHECKING:
    from torch import Tensor, nn


class Head(ABC):
    """The static methods define and train a head's network. An instance decides with a trained one."""

    title: ClassVar[str]  # as a person chooses it
    has_book: ClassVar[bool] = False
    writes: ClassVar[str | None] = None
    format_version: ClassVar[int] = 2  # the first that can hold it
    # Embeddings can carry the label by themselves, and then setting a concept changes nothing.
    # In training, this share of them comes from another text, so the head must rely on the scores.
    borrowed_share: ClassVar[float] = 0.4

    def __init__(self, task: Task, network: Network, graph: Graph) -> None:
        self.task, self.network, self._graph = task, network, graph

    @staticmethod
    @abstractmethod
    def perceptrons(concepts: int) -> dict[str, int]:
        """The name and input size of each. Every one has an output for each label."""

    @staticmethod
    @abstractmethod
    def forward(perceptrons: nn.ModuleDict, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        """Each label's logit, then whatever else `loss` and `choose` need."""

    @staticmethod
    @abstractmethod
    def loss(outputs: tuple[Tensor, ...], labels: Tensor) -> Tensor:
        """One for each text."""

    @abstractmethod
    def choose(self, concepts: Mapping[str, float], outputs: Sequence[Array], book: Book) -> Choice | None:
        """Decides on one text, given its row of each of `forward`'s outputs."""

    def choices(self, reading: Reading, book: Book) -> list[Choice | None]:
        outputs = self._graph(reading.embeddings, reading.scores.astype(np.float32))
        check_finite(*outputs)
        rows = zip(concepts_of(self.task, reading), zip(*outputs, strict=True), strict=True)
        return [self.choose(concepts, own, book) for concepts, own in rows]

    def label_chances(self, reading: Reading) -> Array:
        """(text, label), from the network alone."""
        scores = reading.scores[:, : len(self.task.concepts)]  # A policy may have added others.
        logits = self._graph(reading.embeddings, scores.astype(np.float32))[0]
        return softmax(self.network.labels.rescale(logits))

    def confidence(self, choice: Choice) -> float:
        return choice.confidence(self.network.confidence)

    def chances(self, logits: Array) -> dict[str, float]:
        return dict(zip(self.task.labels, softmax(self.network.labels.rescale(logits)).tolist(), strict=True))

    def likeliest(self, rules: Sequence[Rule], logits: Array) -> tuple[Rule, float]:
        """The first rule for the likeliest of their labels, and that label's chance."""
        chances = self.chances(logits)
        rule = max(rules, key=lambda rule: chances[rule.label])
        return rule, chances[rule.label]
