"""Stand-ins for the training texts, so that a model can learn corrections without forgetting the rest.

A model keeps no text and no single text's vector: only the main directions in which the vectors varied.
"""

import numpy as np
import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from icem_guard.compute.arrays import Array
from icem_guard.nn.concepts import ConceptLayer

_DIRECTIONS = 32


def summarise(layer: ConceptLayer, vectors: Array) -> Array:
    """The mean vector, then the main directions, each scaled by its spread."""
    read = vectors[:, : layer.width]
    mean, spread = read.mean(axis=0), layer.spread.cpu().numpy()
    _, sizes, directions = randomized_svd((read - mean) / spread, _DIRECTIONS, random_state=0)
    return np.vstack([mean, directions * sizes[:, None] / np.sqrt(len(read)) * spread]).astype(np.float32)


def stand_ins(summary: Tensor, count: int) -> Tensor:
    return summary[0] + torch.randn(count, len(summary) - 1) @ summary[1:]
