"""What follows the loop: thresholds, confidence, and the scores on validation data."""

import numpy as np
import torch
from scipy.optimize import minimize
from sklearn.metrics import f1_score

from icem_guard.compute.arrays import Array, fit_logistic, softmax
from icem_guard.compute.graphs import torch_graph
from icem_guard.logic.calibration import Scaling
from icem_guard.logic.decider import Decider
from icem_guard.logic.parts import Network, Parts, Weights
from icem_guard.logic.readings import Reading
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.nn.head_network import HeadNetwork

_RARE_SHARE = 0.1


def label_logits(head: HeadNetwork, pairs: Array, scores: Array) -> Array:
    return torch_graph(head, "cpu")(pairs, scores.astype(np.float32))[0]


def decider_for(parts: Parts, head: HeadNetwork) -> Decider:
    """Decides as the saved model will, with no policy and without exporting the head first."""
    assert parts.manifest.network is not None
    return Decider(parts, head.kind(parts.task, parts.manifest.network, torch_graph(head, "cpu")))


def module_weights(**modules: torch.nn.Module) -> Weights:
    return {
        f"{name}.{key}": tensor.cpu().numpy().copy()
        for name, module in modules.items()
        for key, tensor in module.state_dict().items()
    }


def fit_label_scaling(logits: Array, labels: Array, training_weights: Array) -> Scaling:
    """One temperature, and a shift for each label that starts by undoing its weight in training."""
    prior = np.concatenate([[0], -np.log(training_weights)])

    def loss(fit: Array) -> float:
        chances = softmax(logits * np.exp(fit[0]) + fit[1:])[np.arange(len(labels)), labels]
        return float(-np.log(chances + 1e-12).sum() + ((fit - prior) ** 2).sum())

    fit = minimize(loss, prior, method="L-BFGS-B").x
    scale, shift = float(np.exp(fit[0])), fit[1:]
    for label in range(len(shift)):
        # The likeliest label is seldom a rare one, so its threshold is set where its F1 is highest.
        if 0 < (labels == label).mean() < _RARE_SHARE:
            boosts = np.arange(0, 3.1, 0.25)[:, None] * (np.arange(len(shift)) == label)
            found = [(logits * scale + shift + boost).argmax(axis=1) == label for boost in boosts]
            shift = shift + boosts[np.argmax([f1_score(labels == label, guess) for guess in found])]
    return Scaling(scale=[scale] * len(shift), shift=shift.tolist())


def with_confidence(
    parts: Parts, network: Network, head: HeadNetwork, reading: Reading, labels: Array
) -> Parts:
    signals, right = [], []
    for choice, label in zip(decider_for(parts, head).choices(reading), labels, strict=True):
        if choice:
            signals.append(choice.signals)
            right.append(choice.label == parts.task.labels[label])
    fit = fit_logistic(
        np.reshape(signals, (-1, 4)), np.array(right, dtype=float), network.confidence, strength=4.0
    )
    # Chance on a few validation rows must not make a contested decision look the surer for it.
    confidence = (float(fit[0]), max(float(fit[1]), 0.0), min(float(fit[2]), 0.0), float(fit[3]))
    return parts.updated(network=network.model_copy(update={"confidence": confidence}))


def with_scores(parts: Parts, head: HeadNetwork, reading: Reading, labels: Array, truth: Array) -> Parts:
    predictions = decider_for(parts, head).decide(reading)
    guesses = np.array([parts.task.labels.index(p.label) if p.label else -1 for p in predictions])
    measured = {
        "validation_rows": len(labels),
        "accuracy": (guesses == labels).mean(),
        "macro_f1": f1_score(labels, guesses, labels=np.unique(labels), average="macro"),
        "undecided": (guesses < 0).mean(),
        "contested": np.mean([bool(prediction.rivals) for prediction in predictions]),
    }
    if (known := ~np.isnan(truth)).any():
        measured["concept_accuracy"] = ((reading.scores > TRUE_ABOVE) == (truth > TRUE_ABOVE))[known].mean()
    return parts.updated(scores={name: round(float(value), 4) for name, value in measured.items()})
