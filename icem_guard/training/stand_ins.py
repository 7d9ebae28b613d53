"""Stand-ins for the training texts, so that a model can learn corrections without forgetting the rest.

A model keeps no text and no single text's vector: only the main directions in which the vectors varied.
"""

from copy import deepcopy

import numpy as np
import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor
from torch.nn.functional import kl_div

from icem_guard.compute.arrays import Array
from icem_guard.logic.parts import Parts
from icem_guard.nn.concepts import ConceptLayer, summed_concept_loss
from icem_guard.nn.head_network import HeadNetwork

_DIRECTIONS = 32


def main_directions(vectors: Array) -> Array:
    """The mean vector, then the main directions, each scaled by its spread."""
    mean, spread = vectors.mean(axis=0), vectors.std(axis=0) + 1e-4
    _, sizes, directions = randomized_svd((vectors - mean) / spread, _DIRECTIONS, random_state=0)
    return np.vstack([mean, directions * sizes[:, None] / np.sqrt(len(vectors)) * spread]).astype(np.float32)


def stand_ins(parts: Parts, count: int) -> Tensor:
    summary = torch.tensor(parts.weights["memory.directions"])
    return summary[0] + torch.randn(count, len(summary) - 1) @ summary[1:]


class Rehearsal:
    """Keeps a copy of the networks as they were, and measures how far they have drifted from it."""

    def __init__(self, parts: Parts, layer: ConceptLayer, head: HeadNetwork) -> None:
        self._layer, self._head = layer, head
        self._old_layer, self._old_head = deepcopy(layer), deepcopy(head)
        self._parts = parts
        self._annotated = parts.manifest.annotator is not None

    def drift(self, count: int) -> Tensor:
        vectors = stand_ins(self._parts, count)
        with torch.no_grad():
            old_pairs, old_logits = self._old_layer(vectors)
            # A stand-in has no text for an annotator to read, so any answers will do.
            scores = torch.rand_like(old_logits).round() if self._annotated else old_logits.sigmoid()
            old_chances = self._old_head(old_pairs, scores)[0].softmax(dim=1)
        pairs, logits = self._layer(vectors)
        log_chances = self._head(pairs, scores)[0].log_softmax(dim=1)
        label_drift = kl_div(log_chances, old_chances, reduction="batchmean")
        return label_drift + summed_concept_loss(logits, old_logits.sigmoid())
