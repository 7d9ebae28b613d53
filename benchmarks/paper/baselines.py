"""The paper's baselines (its section 4.1 and A.4), on the same reader as ICEM."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.paper.icems import icem
from benchmarks.paper.trials import Outcome, Trial
from icem_guard.compute.arrays import Array
from icem_guard.logic.decider import Book, Choice
from icem_guard.logic.readings import Reading
from icem_guard.nn.embeddings import EMBEDDING_SIZE, mix
from icem_guard.nn.heads.network import NetworkHead
from icem_guard.nn.layers import Layer, Tensor, perceptron


class ConceptEmbeddingModel(NetworkHead):
    writes = "a label"

    @staticmethod
    def perceptrons(concepts: int) -> dict[str, int]:
        return {"label": concepts * EMBEDDING_SIZE}

    @staticmethod
    def forward(layer: Layer, pairs: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        return (perceptron(layer, "label", mix(pairs, scores).reshape(len(pairs), -1)),)

    def choose(self, concepts: Mapping[str, float], outputs: Sequence[Array], book: Book) -> Choice:
        return Choice(*max(self.chances(outputs[0]).items(), key=lambda pair: pair[1]))


def concept_embedding_model(trial: Trial, seed: int) -> dict[str, Outcome]:
    """Like every baseline, it answers on any text."""
    reading = Reading.of(trial.reading.scores, embeddings=trial.reading.embeddings)
    outcome = icem("CEM", ConceptEmbeddingModel, replace(trial, reading=reading), seed)["CEM"]
    return {"CEM": outcome._replace(predictions=None)}


def end_to_end(trial: Trial, seed: int) -> dict[str, Outcome]:
    predictors = [LogisticRegression(C=0.02), MLPClassifier(alpha=1, max_iter=30, random_state=seed)]
    candidates = [make_pipeline(StandardScaler(), each) for each in predictors]
    best, accuracy = _best(candidates, trial, trial.rows.vectors, trial.reading.embeddings)
    return {"E2E": Outcome(accuracy, best.predict(trial.reading.embeddings[trial.tested]))}


def bottlenecks(trial: Trial, seed: int) -> dict[str, Outcome]:
    """On the concept scores alone, each predictor in the size that validates best."""
    scores = trial.reading.scores[trial.tested]

    def outcome(candidates: list[Any]) -> Outcome:
        best, accuracy = _best(candidates, trial, trial.rows.scores, trial.reading.scores)

        def rescore(rows: Array, settings: Array) -> Array:
            return np.asarray(best.predict_proba(np.where(np.isnan(settings), scores[rows], settings)))

        return Outcome(
            accuracy, best.predict(scores), scores, lambda *given: rescore(*given).argmax(axis=1), rescore
        )

    return {name: outcome(candidates) for name, candidates in _predictors(scores.shape[1], seed).items()}


def _best(candidates: list[Any], trial: Trial, training: Array, others: Array) -> tuple[Any, float]:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = [candidate.fit(training, trial.rows.labels) for candidate in candidates]
    rows = trial.validating
    return max(
        ((each, each.score(others[rows], trial.corpus.labels[rows])) for each in fitted),
        key=lambda pair: pair[1],
    )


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
