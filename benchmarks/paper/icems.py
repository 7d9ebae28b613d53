"""ICEM on fixed embeddings: finished as training finishes it, and deciding as a loaded model decides."""

import torch

from benchmarks.paper.baselines import black_box
from benchmarks.paper.trials import Outcome, Trial, fit
from icem_guard.compute.graphs import torch_graph
from icem_guard.evaluation.interventions import relabeller, rescorer
from icem_guard.evaluation.labels import given_labels
from icem_guard.logic.calibration import DECIMALS, Scaling
from icem_guard.logic.parts import Manifest, Network
from icem_guard.nn.concepts import ConceptLayer
from icem_guard.nn.head_network import HeadNetwork
from icem_guard.nn.heads import HEADS, HeadName
from icem_guard.reading.reader import read_vectors
from icem_guard.training.book import learn_list
from icem_guard.training.finishing import decider_for
from icem_guard.training.paper_heads import DROPOUT, Fitted, finish
from icem_guard.training.scoring import with_record
from icem_guard.training.splits import label_weights

_NAMES = {"rule": "R-ICEM", "linear": "L-ICEM", "rulebook": "Rulebook"}


def icem(kind: HeadName, trial: Trial, seed: int) -> dict[str, Outcome]:
    layer, head = _trained(kind, trial, seed)
    outcomes = {_NAMES[kind]: _finished(kind, trial, layer, head)}
    # The rulebook's selector without the book is CEM.
    if head.kind.has_book and not trial.concepts_given:
        outcomes["CEM"] = black_box(trial, layer, head)
    return outcomes


def concept_embedding_model(trial: Trial, seed: int) -> dict[str, Outcome]:
    layer, head = _trained("rulebook", trial, seed)
    return {"CEM": black_box(trial, layer, head)}


def _trained(kind: HeadName, trial: Trial, seed: int) -> tuple[ConceptLayer, HeadNetwork]:
    task = trial.corpus.task
    torch.manual_seed(seed)
    layer = ConceptLayer(trial.width, len(task.concepts), DROPOUT)
    head = HeadNetwork(HEADS[kind], len(task.concepts), len(task.labels))
    fit(trial, layer, head, seed)
    return layer, head


def _finished(kind: HeadName, trial: Trial, layer: ConceptLayer, head: HeadNetwork) -> Outcome:
    task, embedded = trial.corpus.task, trial.embedded
    network = Network(head=kind, encoder=embedded.spec, labels=Scaling.identity(len(task.labels)))
    parts, seen = finish(
        task,
        trial.corpus.examples.subset(trial.seen).texts,
        trial.targets,
        Fitted(embedded.spec, {}, layer, head, *embedded.select(trial.seen), embedded.background),
        Manifest(network=network, concepts=Scaling.identity(len(task.concepts))),
    )
    labels, held_out = trial.targets.labels, trial.targets.held_out
    if head.kind.has_book:
        weights = label_weights(labels[~held_out], len(task.labels))[labels[~held_out]]
        parts = parts.updated(book=learn_list(task, seen.scores[~held_out], labels[~held_out], weights))
    chooser, truth = decider_for(parts, head).head, trial.targets.concepts[held_out]
    parts = with_record(parts, chooser, seen.select(held_out), labels[held_out], truth)
    reading = read_vectors(parts, torch_graph(layer, "cpu"), *embedded.select(trial.tested))
    if trial.concepts_given:
        reading = reading._replace(scores=trial.concepts[trial.tested].round(DECIMALS))
    decider = decider_for(parts, head)
    predictions = decider.decide(reading)
    return Outcome(
        parts.manifest.scores["accuracy"],
        given_labels(task, predictions),
        reading.scores,
        relabeller(task, decider, reading),
        rescorer(decider, reading),
        predictions,
        parts.manifest.book,
        reading.on_topic,
    )
