"""ICEM on fixed embeddings: finished as training finishes it, and deciding as a loaded model decides."""

import numpy as np
import torch

from benchmarks.paper.baselines import black_box
from benchmarks.paper.trials import DROPOUT, Outcome, Trial, fit, overridden
from icem_guard import Policy, Prediction
from icem_guard.compute.arrays import Array, sigmoid
from icem_guard.evaluation.labels import given_labels
from icem_guard.logic.calibration import rescale
from icem_guard.logic.decider import Decider
from icem_guard.logic.parts import Head, Manifest, Network, Scaling
from icem_guard.nn.concepts import ConceptLayer
from icem_guard.nn.heads import HEADS, HeadModule, Selector
from icem_guard.reading.reader import DECIMALS, is_on_topic
from icem_guard.training.finishing import read_concepts, run_head
from icem_guard.training.pipeline import Fitted, finish

_NAMES = {"rule": "R-ICEM", "linear": "L-ICEM", "rulebook": "Rulebook"}


def icem(kind: Head, trial: Trial, seed: int) -> dict[str, Outcome]:
    layer, head = _trained(kind, trial, seed)
    outcomes = {_NAMES[kind]: _finished(kind, trial, layer, head)}
    # The rulebook's selector without the book is CEM.
    if isinstance(head, Selector) and not trial.concepts_given:
        outcomes["CEM"] = black_box(trial, layer, head)
    return outcomes


def concept_embedding_model(trial: Trial, seed: int) -> dict[str, Outcome]:
    layer, head = _trained("rulebook", trial, seed)
    assert isinstance(head, Selector)
    return {"CEM": black_box(trial, layer, head)}


def _trained(kind: Head, trial: Trial, seed: int) -> tuple[ConceptLayer, HeadModule]:
    task = trial.corpus.task
    torch.manual_seed(seed)
    layer = ConceptLayer(trial.width, len(task.concepts), DROPOUT)
    head = HEADS[kind](len(task.concepts), len(task.labels))
    fit(trial, layer, head, seed)
    return layer, head


def _finished(kind: Head, trial: Trial, layer: ConceptLayer, head: HeadModule) -> Outcome:
    task, embedded = trial.corpus.task, trial.embedded
    network = Network(head=kind, encoder=embedded.spec, labels=Scaling.identity(len(task.labels)))
    parts = finish(
        task,
        trial.corpus.examples.subset(trial.seen).texts,
        trial.targets,
        Fitted(embedded.spec, {}, layer, head, *embedded.select(trial.seen), embedded.background),
        Manifest(network=network, concepts=Scaling.identity(len(task.concepts))),
    )
    vectors, counts = embedded.select(trial.tested)
    pairs, logits = read_concepts(layer, vectors, counts)
    learned = sigmoid(rescale(logits, parts.manifest.concepts))
    scores = (trial.concepts[trial.tested] if trial.concepts_given else learned).round(DECIMALS)
    decider, on_topic = Decider(parts, Policy()), is_on_topic(parts, vectors, counts)

    def decide(pairs: Array, scores: Array, on_topic: Array) -> list[Prediction]:
        outputs = zip(*run_head(head, pairs, scores), strict=True)
        return [decider.decide(*row) for row in zip(scores, outputs, on_topic, strict=True)]

    def relabel(rows: Array, settings: Array) -> Array:
        changed = overridden(scores[rows], settings)
        return given_labels(task, decide(pairs[rows], changed, np.ones(len(rows), dtype=bool)))

    predictions = decide(pairs, scores, on_topic)
    return Outcome(
        parts.manifest.scores["accuracy"],
        given_labels(task, predictions),
        scores,
        relabel,
        predictions,
        parts.manifest.book,
        on_topic,
    )
