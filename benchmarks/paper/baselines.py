"""The paper's baselines (its section 4.1 and A.4), on the same embeddings and training loop as ICEM."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier
from torch import Tensor, nn

from benchmarks.paper.trials import Outcome, Trial, fit, overridden
from icem_guard.compute.arrays import Array, sigmoid, softmax
from icem_guard.compute.graphs import torch_graph
from icem_guard.logic.calibration import fit_concept_scaling
from icem_guard.nn.concepts import ConceptLayer
from icem_guard.nn.head_network import HeadNetwork
from icem_guard.nn.heads.rulebook import RulebookHead
from icem_guard.reading.pooling import pool_windows
from icem_guard.training.finishing import fit_label_scaling, label_logits
from icem_guard.training.loop import INTERVENTION_RATE
from icem_guard.training.paper_heads import DROPOUT
from icem_guard.training.splits import label_weights

_HIDDEN = 100


class HiddenLayer(ConceptLayer):
    """One plain hidden layer in place of the concept embeddings."""

    def __init__(self, width: int, concepts: int) -> None:
        super().__init__(width, concepts, DROPOUT)
        self.embed, self.score = nn.Linear(width, _HIDDEN), nn.Linear(_HIDDEN, concepts)

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.embed(self.dropout((vectors[:, : self.width] - self.mean) / self.spread)).relu()
        return hidden, self.score(hidden)


class FromHidden(HeadNetwork):
    def __init__(self, concepts: int, labels: int) -> None:
        super().__init__(RulebookHead, concepts, labels)
        self["prefer"] = nn.Linear(_HIDDEN, labels)

    def forward(self, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        return (self["prefer"](pairs),)


class FromScores(HeadNetwork):
    def __init__(self, concepts: int, labels: int) -> None:
        super().__init__(RulebookHead, concepts, labels)
        self["prefer"] = nn.Sequential(nn.Linear(concepts, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, labels))

    def forward(self, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        return (self["prefer"](scores),)


def end_to_end(trial: Trial, seed: int) -> dict[str, Outcome]:
    trial = replace(trial, concepts=np.full_like(trial.concepts, np.nan), concepts_given=False)
    layer, head = _trained(trial, FromHidden, seed)
    outcome = black_box(trial, layer, head)
    return {"E2E": Outcome(outcome.validation_accuracy, outcome.labels)}


def black_box(trial: Trial, layer: ConceptLayer, head: HeadNetwork) -> Outcome:
    """A network whose likeliest label is the answer. With concept embeddings, this is CEM."""
    (pairs, scores), (test_pairs, test_scores) = _read(trial, layer)
    labels, held_out = trial.targets.labels, trial.targets.held_out
    logits = label_logits(head, pairs[held_out], scores[held_out])
    scaling = fit_label_scaling(logits, labels[held_out], label_weights(labels[~held_out], logits.shape[1]))

    def chances(rows: Array, scores: Array) -> Array:
        return softmax(scaling.rescale(label_logits(head, test_pairs[rows], scores)))

    return _outcome((scaling.rescale(logits).argmax(axis=1) == labels[held_out]).mean(), test_scores, chances)


def _outcome(validation_accuracy: float, scores: Array, chances: Callable[[Array, Array], Array]) -> Outcome:
    """`chances` gives each label's for some of the tested rows, with these concept scores."""

    def rescore(rows: Array, settings: Array) -> Array:
        return chances(rows, overridden(scores[rows], settings))

    labels = chances(np.arange(len(scores)), scores).argmax(axis=1)
    return Outcome(
        validation_accuracy, labels, scores, lambda *given: rescore(*given).argmax(axis=1), rescore
    )


def bottlenecks(trial: Trial, seed: int) -> dict[str, Outcome]:
    """One concept bottleneck, and on its scores each predictor in the size that validates best."""
    (_, scores), (_, test_scores) = _read(trial, _trained(trial, FromScores, seed)[0])
    labels, concepts, held_out = trial.targets.labels, trial.targets.concepts, trial.targets.held_out
    # Like ICEM's heads, the predictors learn on scores of which half are replaced by their labels.
    replaced = np.random.default_rng(seed).random(scores.shape) < INTERVENTION_RATE
    mixed = overridden(scores, np.where(replaced, concepts, np.nan))

    def best_of(candidates: list[Any]) -> Outcome:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = [candidate.fit(mixed[~held_out], labels[~held_out]) for candidate in candidates]
        accuracies = [candidate.score(scores[held_out], labels[held_out]) for candidate in fitted]
        best = fitted[int(np.argmax(accuracies))]
        return _outcome(max(accuracies), test_scores, lambda _, scores: best.predict_proba(scores))

    return {name: best_of(candidates) for name, candidates in _predictors(scores.shape[1], seed).items()}


def _predictors(concepts: int, seed: int) -> dict[str, list[Any]]:
    predictors = {
        "CBM+LL": [LogisticRegression(C=strength) for strength in (1, 100)],
        "CBM+MLP": [MLPClassifier([3 * concepts], solver="lbfgs", max_iter=100, random_state=seed)],
        "CBM+DT": [DecisionTreeClassifier(max_depth=depth, random_state=seed) for depth in (3, 5, 8)],
    }
    if find_spec("xgboost"):
        from xgboost import XGBClassifier

        predictors["CBM+XG"] = [XGBClassifier(n_estimators=40, max_depth=depth) for depth in (2, 4)]
    return predictors


def _trained(
    trial: Trial, make_head: Callable[[int, int], HeadNetwork], seed: int
) -> tuple[ConceptLayer, HeadNetwork]:
    task = trial.corpus.task
    torch.manual_seed(seed)
    layer, head = (
        HiddenLayer(trial.width, len(task.concepts)),
        make_head(len(task.concepts), len(task.labels)),
    )
    fit(trial, layer, head, seed)
    return layer, head


def _read(trial: Trial, layer: ConceptLayer) -> list[tuple[Array, Array]]:
    """Embeddings and calibrated concept scores, of the seen rows and then of the tested ones."""
    readings = [_read_concepts(layer, *trial.embedded.select(rows)) for rows in (trial.seen, trial.tested)]
    held_out = trial.targets.held_out
    scaling = fit_concept_scaling(readings[0][1][held_out], trial.targets.concepts[held_out])
    return [(pairs, sigmoid(scaling.rescale(logits))) for pairs, logits in readings]


def _read_concepts(layer: ConceptLayer, vectors: Array, counts: list[int]) -> tuple[Array, Array]:
    """Each text's concept embeddings and raw logits."""
    pairs, logits = torch_graph(layer, "cpu")(vectors)
    return pool_windows(pairs, logits, counts)
