"""A head that is a small network on the concepts' scores and embeddings, as the paper's are."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from icem_guard.compute.arrays import Array, softmax
from icem_guard.compute.progress import Progress
from icem_guard.logic.decider import Book, Choice, Decider, check_finite, concepts_of
from icem_guard.logic.parts import Parts
from icem_guard.logic.readings import Reading
from icem_guard.logic.rules import Rule
from icem_guard.nn.heads.base import Head, TrainingRows
from icem_guard.nn.layers import Layer, Tensor


class NetworkHead(Head):
    wants_context = True
    # Embeddings can carry the label by themselves, and then setting a concept changes nothing.
    # In training, this share of them comes from another text, so the head must rely on the scores.
    borrowed_share: ClassVar[float] = 0.4

    @staticmethod
    @abstractmethod
    def perceptrons(concepts: int) -> dict[str, int]:
        """The name and input size of each. Every one has an output for each label."""

    @staticmethod
    @abstractmethod
    def forward(layer: Layer, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        """Each label's logit, then whatever else `loss` and `choose` need."""

    @staticmethod
    def loss(outputs: tuple[Tensor, ...], labels: Tensor) -> Tensor:
        """One for each text."""
        from torch.nn.functional import cross_entropy

        return cross_entropy(outputs[0], labels, reduction="none")

    @abstractmethod
    def choose(self, concepts: Mapping[str, float], outputs: Sequence[Array], book: Book) -> Choice | None:
        """Decides on one text, given its row of each of `forward`'s outputs."""

    @classmethod
    def fit(cls, parts: Parts, rows: TrainingRows, seed: int, progress: Progress) -> Parts:
        from icem_guard.nn.heads.fitting import fit_network

        return fit_network(cls, parts, rows, seed, progress)

    def mend(self, decider: Decider, reading: Reading, labels: Array, seed: int, progress: Progress) -> Parts:
        from icem_guard.nn.heads.fitting import mend_network

        return mend_network(self, reading, labels, seed, progress)

    def choices(self, reading: Reading, book: Book) -> list[Choice | None]:
        rows = zip(concepts_of(self.task, reading), zip(*self._outputs(reading), strict=True), strict=True)
        return [self.choose(concepts, own, book) for concepts, own in rows]

    def label_chances(self, reading: Reading) -> Array:
        """(text, label), from the network alone."""
        return softmax(self.network.labels.rescale(self._outputs(reading)[0]))

    def chances(self, logits: Array) -> dict[str, float]:
        return dict(zip(self.task.labels, softmax(self.network.labels.rescale(logits)).tolist(), strict=True))

    def likeliest(self, rules: Sequence[Rule], logits: Array) -> tuple[Rule, float]:
        """The first rule for the likeliest of their labels, and that label's chance."""
        chances = self.chances(logits)
        rule = max(rules, key=lambda rule: chances[rule.label])
        return rule, chances[rule.label]

    def _outputs(self, reading: Reading) -> tuple[Array, ...]:
        scores = reading.scores[:, : len(self.task.concepts)]  # A policy may have added others.
        outputs = self.forward(self.parts.group("head"), reading.embeddings, scores.astype(np.float32))
        check_finite(*outputs)
        return outputs
