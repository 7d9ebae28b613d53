"""What follows the loop: thresholds, confidence, and the scores on validation data."""

from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize
from sklearn.metrics import f1_score

from icem_guard.compute.arrays import Array, fit_logistic, softmax
from icem_guard.compute.graphs import torch_graph
from icem_guard.logic.decider import Decider
from icem_guard.logic.parts import Network, Parts, Scaling, Weights
from icem_guard.logic.policy import Policy
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.nn.concepts import ConceptLayer, pool_windows
from icem_guard.nn.heads import HeadModule

_RARE_SHARE = 0.1


def read_concepts(layer: ConceptLayer, vectors: Array, counts: list[int]) -> tuple[Array, Array]:
    """Each text's concept embeddings and raw logits."""
    with torch.no_grad():
        pairs, logits = layer.cpu().eval()(torch.tensor(vectors))
        pairs, logits = pool_windows(pairs, logits, counts)
    return pairs.numpy(), logits.numpy()


def run_head(head: HeadModule, pairs: Array, scores: Array) -> list[Array]:
    return torch_graph(head, "cpu")(pairs, scores.astype(np.float32))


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
    parts: Parts, network: Network, scores: Array, outputs: list[Array], labels: Array
) -> Parts:
    decider, task = Decider(parts, Policy()), parts.task
    signals, right = [], []
    for row, label in enumerate(labels):
        concepts = dict(zip(task.concepts, scores[row], strict=True))
        if choice := decider.choose(network, concepts, [output[row] for output in outputs]):
            signals.append(choice.signals)
            right.append(choice.label == task.labels[label])
    fit = fit_logistic(
        np.reshape(signals, (-1, 4)), np.array(right, dtype=float), network.confidence, strength=4.0
    )
    # Chance on a few validation rows must not make a contested decision look the surer for it.
    confidence = (float(fit[0]), max(float(fit[1]), 0.0), min(float(fit[2]), 0.0), float(fit[3]))
    fitted = network.model_copy(update={"confidence": confidence})
    return replace(parts, manifest=parts.manifest.model_copy(update={"network": fitted}))


def with_scores(
    parts: Parts, scores: Array, outputs: list[Array], on_topic: Array, labels: Array, truth: Array
) -> Parts:
    decider = Decider(parts, Policy())
    predictions = [
        decider.decide(scores[row], [output[row] for output in outputs], on_topic[row])
        for row in range(len(labels))
    ]
    guesses = np.array([parts.task.labels.index(p.label) if p.label else -1 for p in predictions])
    measured = {
        "validation_rows": len(labels),
        "accuracy": (guesses == labels).mean(),
        "macro_f1": f1_score(labels, guesses, labels=np.unique(labels), average="macro"),
        "undecided": (guesses < 0).mean(),
        "contested": np.mean([bool(prediction.rivals) for prediction in predictions]),
    }
    if (known := ~np.isnan(truth)).any():
        measured["concept_accuracy"] = ((scores > TRUE_ABOVE) == (truth > TRUE_ABOVE))[known].mean()
    rounded = {name: round(float(value), 4) for name, value in measured.items()}
    return replace(parts, manifest=parts.manifest.model_copy(update={"scores": rounded}))
