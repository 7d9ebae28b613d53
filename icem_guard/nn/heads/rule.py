"""R-ICEM (equation 2): writes one rule for each label and text, and runs it on the concept scores."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from icem_guard.compute.arrays import Array
from icem_guard.logic.decider import Book, Choice
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.nn.embeddings import EMBEDDING_SIZE, mix
from icem_guard.nn.heads.base import Head

if TYPE_CHECKING:
    from torch import Tensor, nn


class RuleHead(Head):
    title = "A rule for each text"
    writes = "a rule"

    @staticmethod
    def perceptrons(concepts: int) -> dict[str, int]:
        return {"polarity": EMBEDDING_SIZE, "relevance": EMBEDDING_SIZE}

    @staticmethod
    def forward(perceptrons: nn.ModuleDict, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        import torch

        from icem_guard.nn.logic import rule_truth

        embeddings = mix(pairs, scores)
        polarity = perceptrons["polarity"](embeddings).sigmoid()  # (batch, concept, label)
        rivalry = perceptrons["relevance"](embeddings).log_softmax(dim=1)
        relevance = (rivalry - rivalry.mean(dim=1, keepdim=True)).sigmoid()
        if scores.shape[1] == 1:  # With no rival to beat, it would be stuck at one half.
            relevance = torch.ones_like(relevance)
        truth = rule_truth(scores, polarity, relevance).clamp(1e-6, 1 - 1e-6)
        return (truth / (1 - truth)).log(), polarity, relevance

    @staticmethod
    def loss(outputs: tuple[Tensor, ...], labels: Tensor) -> Tensor:
        from torch.nn.functional import binary_cross_entropy, one_hot

        truth = outputs[0].sigmoid()
        return binary_cross_entropy(truth, one_hot(labels, truth.shape[1]).float(), reduction="none").mean(1)

    def choose(self, concepts: Mapping[str, float], outputs: Sequence[Array], book: Book) -> Choice:
        logits, polarity, relevance = outputs
        written = list(map(self._written_rule, self.task.labels, polarity.T, relevance.T))
        holding = [rule for rule in written if rule.holds(concepts)]
        # As in the paper, a label is given even when no label's rule quite holds.
        rule, chance = self.likeliest(holding or written, logits)
        return Choice(rule.label, chance, rule, rivals=[other for other in holding if other is not rule])

    def _written_rule(self, label: str, polarity: Array, relevance: Array) -> Rule:
        relevant = relevance > TRUE_ABOVE
        relevant[relevance.argmax()] = True
        concepts = zip(self.task.concepts, (polarity > TRUE_ABOVE).tolist(), relevant, strict=True)
        return Rule(literals={name: value for name, value, cited in concepts if cited}, label=label)
