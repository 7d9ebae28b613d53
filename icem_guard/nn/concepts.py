"""The concept-embedding layer (CEM)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from icem_guard.nn.embeddings import EMBEDDING_SIZE


class ConceptLayer(nn.Module):
    """Gives each concept an embedding for being true, one for being false, and a score read from both."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int, concepts: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.width, self.concepts = width, concepts
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.dropout = nn.Dropout(dropout)
        self.embed = nn.Linear(width, concepts * 2 * EMBEDDING_SIZE)
        self.score = nn.Linear(2 * EMBEDDING_SIZE, 1)

    def standardise_on(self, vectors: Tensor) -> None:
        self.mean.copy_(vectors[:, : self.width].mean(dim=0))
        self.spread.copy_(vectors[:, : self.width].std(dim=0, correction=0) + 1e-4)

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        standard = self.dropout((vectors[:, : self.width] - self.mean) / self.spread)
        pairs = nn.functional.leaky_relu(self.embed(standard)).reshape(-1, self.concepts, 2 * EMBEDDING_SIZE)
        return pairs, self.score(pairs)[:, :, 0]  # (window, concept, true then false), (window, concept)


def summed_concept_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """The mean over texts, and the sum over concepts."""
    return binary_cross_entropy_with_logits(logits, truth) * logits.shape[1]
