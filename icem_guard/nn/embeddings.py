"""Each concept has a pair of embeddings: one for being true, then one for being false."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

EMBEDDING_SIZE = 32


def mix(pairs: "Tensor", scores: "Tensor") -> "Tensor":
    weight = scores.unsqueeze(-1)
    true, false = pairs[:, :, :EMBEDDING_SIZE], pairs[:, :, EMBEDDING_SIZE:]
    return weight * true + (1 - weight) * false  # (batch, concept, embedding)
