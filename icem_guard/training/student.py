"""Trains the reader's networks: first its attention on the frozen encoder, then both together."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, linear

from icem_guard.compute.arrays import Array, logit
from icem_guard.compute.progress import Progress
from icem_guard.logic.parts import Weights
from icem_guard.nn.attention import attend
from icem_guard.reading.pooling import highest_window, mean_window
from icem_guard.training.features import TOKENS_WITH_GRADIENT, FrozenStates, TunedFeatures

# The label is guessed from the text, which shapes the encoder for the heads that see embeddings, and from the
# concepts' logits, so that a higher score means more of a concept and a graded literal has something to read.
# A sentence alone says little of its text's label, so both count for more where it has its context.
_LABEL_WEIGHTS, _LABEL_WEIGHTS_IN_CONTEXT = (0.1, 0.2), (0.5, 0.5)
# Tuning on concepts alone forgets what a text is about, and the topic test needs that.
_SUBJECT_WEIGHT = 0.1
_HEAVIEST_TRUE = 5.0
_DROPOUT = 0.3
# Attention that learns as fast as the scores fixes on single words, when rows are few.
_QUERY_PACE = 0.3


class Lessons(NamedTuple):
    concepts: Array  # (text, concept): soft, and NaN where unknown
    labels: Array  # -1 where there is none
    on_subject: Array  # 1 or 0, and NaN where it is not taught
    in_context: bool = False

    def select(self, rows: Array) -> "Lessons":
        return Lessons(self.concepts[rows], self.labels[rows], self.on_subject[rows], self.in_context)


class Stage(NamedTuple):
    name: str
    epochs: int
    batch: int
    layer_rate: float
    encoder_rate: float = 0.0

    @classmethod
    def frozen(cls, rows: int, epochs: int | None = None) -> "Stage":
        return cls("Training", epochs or min(max(math.ceil(400 * 32 / rows), 4), 40), 32, layer_rate=2e-3)

    @classmethod
    def tuning(cls, rows: int, epochs: int | None = None) -> "Stage":
        """A small file gets more epochs, since what counts is the number of steps."""
        batch = 32 if rows >= 2_500 else 16
        epochs = epochs or min(max(math.ceil(1_000 * batch / rows), 3), 10)
        return cls("Tuning", epochs, batch, layer_rate=1e-3, encoder_rate=2e-3)


class Attention(nn.Module):
    """`nn.attention` with weights to learn. It works on standardised states, which `weights` folds in."""

    mean: Tensor
    spread: Tensor

    def __init__(self, states: Array, truth: Array, labels: int) -> None:
        super().__init__()
        sample = torch.tensor(states).float()
        self.register_buffer("mean", sample.mean(dim=0))
        self.register_buffer("spread", sample.std(dim=0, correction=0) + 1e-4)
        self.concepts, width = truth.shape[1], sample.shape[1]
        # Standardised states average zero, so only the bias can say that a concept is rare.
        shares = (np.nansum(truth, axis=0) + 0.5) / ((~np.isnan(truth)).sum(axis=0) + 1)
        self.layer = nn.ParameterDict(
            {name: torch.zeros(self.concepts, width) for name in ("queries", "weights")}
        )
        self.layer["bias"] = torch.tensor(logit(shares), dtype=torch.float32)
        self.guess = nn.Linear(width, max(labels, 1))
        self.guess_by_grades = nn.Linear(self.concepts, max(labels, 1))
        nn.init.zeros_(self.guess_by_grades.weight)
        self.subject = nn.ParameterDict({"weight": torch.zeros(1, width), "bias": torch.zeros(1)})
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """For each window, the logits of the concepts, of the labels, and last of the subject."""
        standard, mask = self.dropout((states - self.mean) / self.spread), mask.float()
        average = (standard * mask[:, :, None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        concepts, _ = attend(dict(self.layer), standard, mask)
        return torch.cat([concepts, self.guess(average), linear(average, **self.subject)], dim=1)

    @torch.no_grad()
    def weights(self) -> Weights:
        queries, weights = (self.layer[name] / self.spread for name in ("queries", "weights"))
        folded = {"queries": queries, "weights": weights, "bias": self.layer["bias"] - weights @ self.mean}
        return {name: tensor.cpu().numpy().copy() for name, tensor in folded.items()}


def fit(
    attention: Attention,
    features: FrozenStates | TunedFeatures,
    lessons: Lessons,
    stage: Stage,
    seed: int,
    progress: Progress,
) -> None:
    loss, random = _Loss(attention, lessons), np.random.default_rng(seed)
    adapter = [tensor for tensor in features.module.parameters() if tensor.requires_grad]
    queries = attention.layer["queries"]
    groups = [
        {"params": [queries], "lr": _QUERY_PACE * stage.layer_rate},
        {"params": [each for each in attention.parameters() if each is not queries], "lr": stage.layer_rate},
        {"params": adapter, "lr": stage.encoder_rate},
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    rows = len(lessons.labels)
    batches = [
        batch
        for _ in range(stage.epochs)
        for batch in np.array_split(random.permutation(rows), math.ceil(rows / stage.batch))
    ]
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.06 * len(batches)), 1 - step / len(batches))
    )
    for step, batch in enumerate(batches):
        progress(stage.name, step, len(batches))
        optimizer.zero_grad()
        # Long texts go in parts, so that memory does not grow with their length.
        parts = min(len(batch), 1 + int(features.sizes[batch].sum()) // TOKENS_WITH_GRADIENT)
        for part in np.array_split(batch, parts):
            (loss(part, *features(part)) / len(batch)).backward()
        nn.utils.clip_grad_norm_([*attention.parameters(), *adapter], 1.0)
        optimizer.step()
        rates.step()
    progress(stage.name, len(batches), len(batches))


class _Loss:
    def __init__(self, attention: Attention, lessons: Lessons) -> None:
        device, self._concepts = attention.mean.device, attention.concepts
        self._by_grades = attention.guess_by_grades
        weights = _LABEL_WEIGHTS_IN_CONTEXT if lessons.in_context else _LABEL_WEIGHTS
        self._label_weight, self._grade_weight = weights
        known, truth = ~np.isnan(lessons.concepts), np.nan_to_num(lessons.concepts)
        self._known, self._labels = (torch.tensor(array, device=device) for array in (known, lessons.labels))
        self._truth = torch.tensor(truth, dtype=torch.float32, device=device)
        self._on_subject = torch.tensor(lessons.on_subject, dtype=torch.float32, device=device)
        # A rare concept would otherwise be learned as always false.
        rarity = np.sqrt((known.sum(axis=0) - truth.sum(axis=0)) / (truth.sum(axis=0) + 1))
        self._true_weights = torch.tensor(rarity.clip(1, _HEAVIEST_TRUE), dtype=torch.float32, device=device)

    def __call__(self, rows: Array, logits: Tensor, counts: Sequence[int]) -> Tensor:
        """Summed over the texts."""
        found = highest_window(logits[:, : self._concepts], counts)
        errors = binary_cross_entropy_with_logits(
            found, self._truth[rows], pos_weight=self._true_weights, reduction="none"
        )
        guessed = mean_window(logits[:, self._concepts :], counts)
        label_error, grade_error = (
            cross_entropy(each, self._labels[rows], ignore_index=-1, reduction="sum")
            for each in (guessed[:, :-1], self._by_grades(found))
        )
        taught = ~self._on_subject[rows].isnan()
        subject_error = binary_cross_entropy_with_logits(
            guessed[taught, -1], self._on_subject[rows][taught], reduction="sum"
        )
        return (
            (errors * self._known[rows]).mean(dim=1).sum()
            + self._label_weight * label_error
            + self._grade_weight * grade_error
            + _SUBJECT_WEIGHT * subject_error
        )
