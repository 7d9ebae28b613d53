"""Trains a network head and its concept embeddings, on a reader that stays as it is."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy.optimize import minimize
from sklearn.metrics import f1_score
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout, kl_div

from icem_guard.compute.arrays import Array, main_directions, softmax
from icem_guard.compute.devices import seeded
from icem_guard.compute.progress import Progress
from icem_guard.logic.calibration import Scaling
from icem_guard.logic.parts import Parts, Weights, grouped
from icem_guard.logic.readings import Reading
from icem_guard.nn.embeddings import EMBEDDING_SIZE, embed
from icem_guard.nn.heads.base import RARE_SHARE, TrainingRows, label_weights
from icem_guard.nn.layers import Layer

if TYPE_CHECKING:
    from icem_guard.nn.heads.network import NetworkHead

INTERVENTION_RATE = 0.5
_HIDDEN = 64
_FEWEST_HELD_OUT = 20
_DROPOUT = 0.3
# A batch is large, as borrowing and a rule's precision need it to be.
_STEPS, _BATCH = 500, 128
_MENDING_STEPS, _REHEARSAL_WEIGHT = 300, 10.0


def fit_network(
    kind: type[NetworkHead], parts: Parts, rows: TrainingRows, seed: int, progress: Progress
) -> Parts:
    concepts, labels = len(parts.task.concepts), len(parts.task.labels)
    vectors, scores, taught = (
        torch.tensor(each).float() for each in (rows.vectors, rows.scores, rows.concepts)
    )
    truth, balance = torch.tensor(rows.labels), label_weights(rows.labels, labels)
    importance = torch.tensor(balance[rows.labels]).float()
    # A few rows calibrate nothing, and a rare label cannot spare one.
    can_spare = (
        rows.held_out.sum() >= _FEWEST_HELD_OUT
        and np.bincount(rows.labels[~rows.held_out], minlength=labels).all()
    )
    held_out = rows.held_out & can_spare
    fitted = torch.tensor(np.flatnonzero(~held_out))
    with seeded(seed, "cpu"):
        layer = {"mean": vectors.mean(dim=0), "spread": vectors.std(dim=0, correction=0) + 1e-4}
        layer |= _dense("embed", vectors.shape[1], concepts * 2 * EMBEDDING_SIZE)
        head: dict[str, Tensor] = {}
        for name, inputs in kind.perceptrons(concepts).items():
            head |= _dense(f"{name}.0", inputs, _HIDDEN) | _dense(f"{name}.2", _HIDDEN, labels)

        def loss() -> Tensor:
            batch = fitted[torch.randperm(len(fitted))[:_BATCH]]
            pairs = embed(layer, layer["mean"] + dropout(vectors[batch] - layer["mean"], _DROPOUT))
            borrowed = torch.rand(len(batch), concepts, 1) < kind.borrowed_share
            intervened = ~taught[batch].isnan() & (torch.rand(len(batch), concepts) < INTERVENTION_RATE)
            # A score's degree follows the text's tone. A head that leaned on it would lose by a correction.
            given = torch.where(intervened, taught[batch], scores[batch]).round()
            outputs = kind.forward(head, torch.where(borrowed, pairs.roll(1, dims=0), pairs), given)
            return torch.mean(kind.loss(outputs, truth[batch]) * importance[batch])

        steps = max(_STEPS, math.ceil(10 * len(fitted) / _BATCH))
        _descend(loss, layer | head, steps, 3e-3, 0.05, progress)
    known = np.flatnonzero(held_out if can_spare else ~held_out).tolist()
    logits = kind.forward(head, embed(layer, vectors[known]), scores[known])[0].detach().numpy()
    assert parts.manifest.network is not None
    network = parts.manifest.network.model_copy(
        update={"labels": fit_label_scaling(logits, rows.labels[known], balance)}
    )
    weights = grouped(
        concepts={**_arrays(layer), "directions": main_directions(rows.vectors)}, head=_arrays(head)
    )
    return parts.with_weights(weights).updated(network=network)


def mend_network(head: NetworkHead, reading: Reading, labels: Array, seed: int, progress: Progress) -> Parts:
    """Towards these labels, while stand-ins for the training texts keep theirs."""
    parts, concepts = head.parts, len(head.task.concepts)
    layer, before = (
        {name: torch.tensor(array) for name, array in parts.group(group).items()}
        for group in ("concepts", "head")
    )
    after = {name: tensor.clone().requires_grad_() for name, tensor in before.items()}
    # Before version 4, and for an LLM encoder, the reader's own directions are those of its vectors.
    summary = layer.get("directions", torch.tensor(parts.weights["memory.directions"]))
    pairs, scores = torch.tensor(reading.embeddings), torch.tensor(reading.scores[:, :concepts]).float()

    def loss() -> Tensor:
        batch = torch.randperm(len(labels))[:_BATCH]
        logits = head.network.labels.rescale(head.forward(after, pairs[batch], scores[batch])[0], torch)
        others = embed(layer, summary[0] + torch.randn(2 * _BATCH, len(summary) - 1) @ summary[1:])
        any_scores = torch.rand(len(others), concepts).round()
        was, now = (head.forward(each, others, any_scores)[0].log_softmax(dim=1) for each in (before, after))
        drift = kl_div(now, was, reduction="batchmean", log_target=True)
        return cross_entropy(logits, torch.tensor(labels)[batch]) + _REHEARSAL_WEIGHT * drift

    with seeded(seed, "cpu"):
        _descend(loss, after, _MENDING_STEPS, 1e-3, 0.0, progress)
    return parts.with_weights(grouped(head=_arrays(after)))


def _descend(
    loss: Callable[[], Tensor], weights: Layer, steps: int, rate: float, decay: float, progress: Progress
) -> None:
    parameters = [tensor for tensor in weights.values() if tensor.requires_grad]
    optimizer = torch.optim.AdamW(parameters, lr=rate, weight_decay=decay, fused=True)
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.06 * steps), 1 - step / steps)
    )
    for step in range(steps):
        progress("Fitting the head", step, steps)
        optimizer.zero_grad()
        loss().backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        rates.step()
    progress("Fitting the head", steps, steps)


def _dense(name: str, inputs: int, outputs: int) -> dict[str, Tensor]:
    return dict(nn.Linear(inputs, outputs).named_parameters(prefix=name))


def _arrays(layer: Layer) -> Weights:
    return {name: tensor.detach().numpy() for name, tensor in layer.items()}


def fit_label_scaling(logits: Array, labels: Array, training_weights: Array) -> Scaling:
    """One temperature, and a shift for each label that starts by undoing its weight in training."""
    prior = np.concatenate([[0], -np.log(training_weights)])

    def loss(fit: Array) -> float:
        chances = softmax(logits * np.exp(fit[0]) + fit[1:])[np.arange(len(labels)), labels]
        return float(-np.log(chances + 1e-12).sum() + ((fit - prior) ** 2).sum())

    fit = minimize(loss, prior, method="L-BFGS-B").x
    scale, shift = float(np.exp(fit[0])), fit[1:]
    for label in range(len(shift)):
        # The likeliest label is seldom a rare one, so its threshold is set where the macro F1 is highest.
        if 0 < (labels == label).mean() < RARE_SHARE:
            boosts = np.arange(0, 3.1, 0.25)[:, None] * (np.arange(len(shift)) == label)
            given = [(logits * scale + shift + boost).argmax(axis=1) for boost in boosts]
            shift = shift + boosts[np.argmax([f1_score(labels, each, average="macro") for each in given])]
    return Scaling(scale=[scale] * len(shift), shift=shift.tolist())
