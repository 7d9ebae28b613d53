"""Trains the concept layer and the head together: concept loss plus λ times task loss (equation 4)."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

from icem_guard.compute.arrays import Array
from icem_guard.compute.progress import Progress
from icem_guard.nn.concepts import ConceptLayer
from icem_guard.nn.head_network import HeadNetwork
from icem_guard.reading.pooling import pool_windows
from icem_guard.training.features import TOKENS_WITH_GRADIENT, Features
from icem_guard.training.splits import label_weights

logger = logging.getLogger(__name__)

TASK_WEIGHT = 0.5
INTERVENTION_RATE = 0.5
_BATCHES_SORTED_TOGETHER = 8
_TUNING_STEPS, _HEAD_STEPS = 400, 400


@dataclass(frozen=True)
class Schedule:
    epochs: int
    patience: int
    batch: int
    rate: float
    first_kept: int = 0  # No earlier epoch counts as the best.

    @classmethod
    def for_tuning(cls, rows: int, epochs: int | None = None) -> "Schedule":
        """A small file gets more epochs, since what counts is the number of steps."""
        batch = 32 if rows >= 5_000 else 16
        epochs = epochs or min(max(round(_TUNING_STEPS * batch / rows), 3), 14)
        return cls(epochs, patience=max(2, epochs // 3), batch=batch, rate=1e-3)

    @classmethod
    def for_head(cls, rows: int, epochs: int | None = None) -> "Schedule":
        batch = 128 if rows >= 1_000 else 32
        epochs = epochs or max(math.ceil(_HEAD_STEPS * batch / rows), 10)
        # The label is learned first. Short rules that hold, and heeding the concepts, come later.
        return cls(epochs, patience=epochs, batch=batch, rate=3e-3, first_kept=epochs * 2 // 3)


@dataclass(frozen=True)
class Targets:
    labels: Array  # -1 where there is none
    concepts: Array  # NaN where unknown
    held_out: Array
    # Self-supervised (equation 5): the annotator's scores are always used, so none is learned.
    concepts_given: bool

    @property
    def label_count(self) -> int:
        return int(self.labels.max()) + 1


class Trainer:
    def __init__(self, features: Features, layer: ConceptLayer, head: HeadNetwork, targets: Targets) -> None:
        self._features, self._layer, self._head, self._targets = features, layer, head, targets
        self._modules = nn.ModuleList([features.module, layer, head])
        device = layer.mean.device
        self._labels = torch.tensor(targets.labels, device=device).clamp(min=0)
        self._labelled = torch.tensor(targets.labels >= 0, device=device)
        self._known = torch.tensor(~np.isnan(targets.concepts), device=device)
        self._concepts = torch.tensor(targets.concepts, device=device).nan_to_num()
        weights = label_weights(
            targets.labels[~targets.held_out & (targets.labels >= 0)], targets.label_count
        )
        self._weights = torch.tensor(
            np.append(weights, 1)[targets.labels], dtype=torch.float32, device=device
        )

    def fit(self, schedule: Schedule, seed: int, progress: Progress) -> None:
        """Stops early when validation error stops falling, and leaves the best epoch's weights in place."""
        rows, random = np.flatnonzero(~self._targets.held_out), np.random.default_rng(seed)
        parameters = [parameter for parameter in self._modules.parameters() if parameter.requires_grad]
        optimizer = torch.optim.AdamW(parameters, lr=schedule.rate, weight_decay=0.05, fused=True)
        total = schedule.epochs * math.ceil(len(rows) / schedule.batch)
        rates = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / (0.06 * total), 1 - step / total)
        )
        best, best_error, best_epoch, step = [], math.inf, 0, 0
        for epoch in range(schedule.epochs):
            self._modules.train()
            # Dropout inside the encoder takes a third of the time on a CPU, and a short run does not overfit.
            self._features.module.eval()
            for batch in self._batches(rows, schedule.batch, random):
                progress("Training", step, total)
                optimizer.zero_grad()
                # Long texts go in parts, so that memory does not grow with their length.
                parts = min(len(batch), 1 + int(self._features.sizes[batch].sum()) // TOKENS_WITH_GRADIENT)
                for part in np.array_split(batch, parts):
                    (self._loss(part) * (len(part) / len(batch))).backward()
                nn.utils.clip_grad_norm_(parameters, 1.0)
                optimizer.step()
                rates.step()
                step += 1
            if epoch < schedule.first_kept:
                continue
            error = self._validation_error()
            logger.debug("Epoch %d: validation error %.4f", epoch + 1, error)
            if error < best_error:
                best = [parameter.detach().clone() for parameter in parameters]
                best_error, best_epoch = error, epoch
            elif epoch - best_epoch >= schedule.patience:
                break
        progress("Training", step, step)
        logger.info("Kept epoch %d of %d, the best on validation data.", best_epoch + 1, epoch + 1)
        with torch.no_grad():
            for parameter, value in zip(parameters, best, strict=True):
                parameter.copy_(value)

    def _batches(self, rows: Array, size: int, random: np.random.Generator) -> Iterator[Array]:
        """Shuffled, but with texts of like length together, so that little is spent on padding."""
        shuffled = random.permutation(rows)
        for start in range(0, len(rows), size * _BATCHES_SORTED_TOGETHER):
            pool = shuffled[start : start + size * _BATCHES_SORTED_TOGETHER]
            pool = pool[np.argsort(self._features.sizes[pool], kind="stable")]
            for first in random.permutation(range(0, len(pool), size)):
                yield pool[first : first + size]

    def _read(self, rows: Array) -> tuple[Tensor, Tensor]:
        vectors, counts = self._features(rows)
        pairs, logits = self._layer(vectors)
        return pool_windows(pairs, logits, counts, torch)

    def _loss(self, rows: Array) -> Tensor:
        pairs, logits = self._read(rows)
        concepts, known, weights = self._concepts[rows], self._known[rows], self._weights[rows]
        rate = 1.0 if self._targets.concepts_given else INTERVENTION_RATE
        scores = torch.where(known & (torch.rand_like(logits) < rate), concepts, logits.sigmoid())
        labelled = self._labelled[rows]
        outputs = self._head(pairs[labelled], scores[labelled])
        task_loss = (self._head.kind.loss(outputs, self._labels[rows][labelled]) * weights[labelled]).sum()
        task_loss = task_loss / len(rows)
        if self._targets.concepts_given:
            return task_loss
        errors = binary_cross_entropy_with_logits(logits, concepts, reduction="none") * weights[:, None]
        return (errors * known).sum() / known.sum().clamp(min=1) + TASK_WEIGHT * task_loss

    @torch.no_grad()
    def _validation_error(self) -> float:
        """Squared error, which unlike the loss keeps falling while an overconfident model still improves."""
        self._modules.eval()
        rows = np.flatnonzero(self._targets.held_out)
        pairs, logits = self._read(rows)
        concepts, known = self._concepts[rows], self._known[rows]
        scores = concepts if self._targets.concepts_given else logits.sigmoid()
        chances = self._head(pairs, scores)[0].softmax(dim=1)
        misses = (chances - one_hot(self._labels[rows], chances.shape[1])).square().mean(dim=1)
        concept_error = ((scores - concepts).square() * known).sum() / known.sum().clamp(min=1)
        return float(concept_error + TASK_WEIGHT * (misses * self._weights[rows]).mean())
