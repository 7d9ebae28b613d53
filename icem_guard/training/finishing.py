"""What follows the loop: the weights, and each label's threshold."""

import numpy as np
import torch
from scipy.optimize import minimize
from sklearn.metrics import f1_score

from icem_guard.compute.arrays import Array, softmax
from icem_guard.compute.graphs import torch_graph
from icem_guard.logic.calibration import Scaling
from icem_guard.logic.decider import Decider
from icem_guard.logic.ordered import OrderedList
from icem_guard.logic.parts import Parts, Weights
from icem_guard.nn.head_network import HeadNetwork

_RARE_SHARE = 0.1


def label_logits(head: HeadNetwork, pairs: Array, scores: Array) -> Array:
    return torch_graph(head, "cpu")(pairs, scores.astype(np.float32))[0]


def decider_for(parts: Parts, head: HeadNetwork) -> Decider:
    """Decides as the saved model will, with no policy and without exporting the head first."""
    assert parts.manifest.network is not None
    if parts.manifest.is_list:
        return Decider(parts, OrderedList(parts.task, parts.manifest.network))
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
