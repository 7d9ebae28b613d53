"""The selector of version 1 folders, which chooses among the rules that hold. Later ones are lists."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from icem_guard.compute.arrays import Array
from icem_guard.logic.decider import Book, Choice
from icem_guard.nn.embeddings import EMBEDDING_SIZE, mix
from icem_guard.nn.heads.base import Head

if TYPE_CHECKING:
    from torch import Tensor, nn


class RulebookHead(Head):
    """The selector only scores the labels. It cannot give one by itself."""

    title = "A book of rules"
    has_book = True

    @staticmethod
    def perceptrons(concepts: int) -> dict[str, int]:
        return {"prefer": concepts * EMBEDDING_SIZE}

    @staticmethod
    def forward(perceptrons: nn.ModuleDict, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        return (perceptrons["prefer"](mix(pairs, scores).flatten(1)),)

    @staticmethod
    def loss(outputs: tuple[Tensor, ...], labels: Tensor) -> Tensor:
        from torch.nn.functional import cross_entropy

        return cross_entropy(outputs[0], labels, reduction="none")

    def choose(self, concepts: Mapping[str, float], outputs: Sequence[Array], book: Book) -> Choice | None:
        holding = [rule for rule in book if rule.holds(concepts)]
        if not holding:
            return None
        rule, chance = self.likeliest(holding, outputs[0])
        rivals = [other for other in holding if other.label != rule.label]
        return Choice(rule.label, chance, rule, book[rule], rivals)
