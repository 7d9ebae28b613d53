"""Tunes the encoder for one of the paper's heads, which is then fitted to its fixed vectors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from icem_guard.compute.arrays import Array
from icem_guard.compute.progress import Progress, in_steps
from icem_guard.logic.parts import Weights
from icem_guard.nn.concepts import ConceptLayer
from icem_guard.nn.embeddings import EMBEDDING_SIZE
from icem_guard.nn.head_network import HeadNetwork
from icem_guard.nn.heads.base import Head
from icem_guard.reading.encoders.transformer import SentenceModule
from icem_guard.reading.encoders.windows import Windows
from icem_guard.training.features import TunedFeatures
from icem_guard.training.loop import Schedule, Targets, Trainer

_ROWS_TO_STANDARDISE = 256


class _Probe(Head):
    """It sees no scores. A head that is told the concepts would teach the encoder less of the label."""

    borrowed_share = 0.0

    @staticmethod
    def perceptrons(concepts: int) -> dict[str, int]:
        return {"label": concepts * 2 * EMBEDDING_SIZE}

    @staticmethod
    def forward(perceptrons: nn.ModuleDict, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        return (perceptrons["label"](pairs.flatten(1)),)

    @staticmethod
    def loss(outputs: tuple[Tensor, ...], labels: Tensor) -> Tensor:
        return cross_entropy(outputs[0], labels, reduction="none")


def tune_encoder(
    module: SentenceModule,
    windows: Windows,
    targets: Targets,
    epochs: int | None,
    seed: int,
    device: str,
    progress: Progress,
) -> tuple[Weights, Array]:
    """The adapter, and with it each window's vector."""
    features, rows = TunedFeatures(module, windows, device), np.flatnonzero(~targets.held_out)
    concepts = targets.concepts.shape[1]
    layer = ConceptLayer(module.width, concepts, dropout=0.1).to(device)
    with torch.no_grad():
        layer.standardise_on(features(np.random.default_rng(0).permutation(rows)[:_ROWS_TO_STANDARDISE])[0])
    # It is only trained, so it need not know how to choose.
    probe = HeadNetwork(_Probe, concepts, targets.label_count).to(device)  # type: ignore[type-abstract]
    trainer = Trainer(features, layer, probe, replace(targets, concepts_given=False))
    trainer.fit(Schedule.for_tuning(len(rows), epochs), seed, progress)

    @torch.no_grad()
    def embed(some: Sequence[int]) -> Array:
        return features(np.array(some))[0].cpu().numpy()

    vectors = in_steps(embed, list(range(len(windows.counts))), progress, "Embedding")
    return module.adapter_weights(), np.stack(list(vectors))
