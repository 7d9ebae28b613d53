"""Heads go from concept embeddings and scores to a tuple that starts with each label's logit."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy, cross_entropy, one_hot

from icem_guard.nn.concepts import EMBEDDING_SIZE, mix
from icem_guard.nn.logic import rule_truth


def _perceptron(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 64), nn.LeakyReLU(), nn.Linear(64, outputs))


class RuleHead(nn.Module):
    """R-ICEM (equation 2): writes one rule for each label and text, and runs it on the concept scores."""

    def __init__(self, concepts: int, labels: int) -> None:
        super().__init__()
        self.concepts = concepts
        self.polarity = _perceptron(EMBEDDING_SIZE, labels)
        self.relevance = _perceptron(EMBEDDING_SIZE, labels)

    def forward(self, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        embeddings = mix(pairs, scores)
        polarity = self.polarity(embeddings).sigmoid()  # (batch, concept, label)
        rivalry = self.relevance(embeddings).log_softmax(dim=1)
        relevance = (rivalry - rivalry.mean(dim=1, keepdim=True)).sigmoid()
        if self.concepts == 1:  # With no rival to beat, it would be stuck at one half.
            relevance = torch.ones_like(relevance)
        truth = rule_truth(scores, polarity, relevance).clamp(1e-6, 1 - 1e-6)
        return (truth / (1 - truth)).log(), polarity, relevance

    def loss(self, outputs: tuple[Tensor, ...], labels: Tensor) -> Tensor:
        truth = outputs[0].sigmoid()
        return binary_cross_entropy(truth, one_hot(labels, truth.shape[1]).float(), reduction="none").mean(1)


class LinearHead(nn.Module):
    """L-ICEM (equation 3): writes one linear equation over the concept scores for each label and text."""

    def __init__(self, concepts: int, labels: int) -> None:
        super().__init__()
        self.favour = _perceptron(EMBEDDING_SIZE, labels)
        self.oppose = _perceptron(EMBEDDING_SIZE, labels)
        self.bias = _perceptron(concepts * EMBEDDING_SIZE, labels)

    def forward(self, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        if self.training:
            # Embeddings can carry the label by themselves, and then setting a concept changes nothing.
            # Half of them are borrowed from another text, so the head must rely on the scores.
            borrowed = torch.rand_like(scores).unsqueeze(-1) < 0.5
            pairs = torch.where(borrowed, pairs.roll(1, dims=0), pairs)
        embeddings = mix(pairs, scores)
        weights = self.favour(embeddings).sigmoid() - self.oppose(embeddings).sigmoid()
        bias = self.bias(embeddings.flatten(1)).sigmoid()  # (batch, label)
        return (weights * scores.unsqueeze(-1)).sum(dim=1) + bias, weights, bias

    def loss(self, outputs: tuple[Tensor, ...], labels: Tensor) -> Tensor:
        totals, weights, bias = outputs
        # The bias sees everything. Unless it costs something, it decides and the terms explain nothing.
        opacity = 0.3 * bias.square().mean(dim=1) + 0.02 * weights.abs().mean(dim=(1, 2))
        return cross_entropy(2 * totals, labels, reduction="none") + opacity


class Selector(nn.Module):
    """Scores the labels, to choose among the rulebook's rules that hold. It cannot give a label by itself."""

    def __init__(self, concepts: int, labels: int) -> None:
        super().__init__()
        self.prefer = _perceptron(concepts * EMBEDDING_SIZE, labels)

    def forward(self, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        return (self.prefer(mix(pairs, scores).flatten(1)),)

    def loss(self, outputs: tuple[Tensor, ...], labels: Tensor) -> Tensor:
        return cross_entropy(outputs[0], labels, reduction="none")


HeadModule = RuleHead | LinearHead | Selector
HEADS: dict[str, type[HeadModule]] = {"rule": RuleHead, "linear": LinearHead, "rulebook": Selector}
