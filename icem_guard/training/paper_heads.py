"""Makes a model with one of the paper's heads, on the concept embeddings of whole windows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.graphs import torch_graph
from icem_guard.compute.progress import Progress
from icem_guard.engines import Ray
from icem_guard.logic.calibration import Scaling, fit_concept_scaling
from icem_guard.logic.parts import EncoderSpec, Manifest, Network, Parts, Weights, grouped, text_marks
from icem_guard.logic.readings import Reading
from icem_guard.logic.task import Task
from icem_guard.nn.concepts import ConceptLayer
from icem_guard.nn.head_network import HeadNetwork
from icem_guard.nn.heads import HEADS
from icem_guard.reading.cleaning import as_seen
from icem_guard.reading.encoders import load_encoder
from icem_guard.reading.encoders.cache import embedder
from icem_guard.reading.encoders.choice import choose_encoder
from icem_guard.reading.encoders.windows import Windower, Windows
from icem_guard.reading.pooling import highest_window
from icem_guard.reading.reader import read_vectors
from icem_guard.tables.labelled import Examples
from icem_guard.training import finishing
from icem_guard.training.encoder_tuning import tune_encoder
from icem_guard.training.features import FixedFeatures, embed_with
from icem_guard.training.loop import Schedule, Targets, Trainer
from icem_guard.training.settings import Settings
from icem_guard.training.splits import label_indices, label_weights, stopping_rows
from icem_guard.training.stand_ins import main_directions
from icem_guard.training.topic import background_texts, fit_topic

DROPOUT = 0.3


class Fitted(NamedTuple):
    """The trained networks, and the final vectors of every window of the data and of the background."""

    spec: EncoderSpec
    adapter: Weights
    layer: ConceptLayer
    head: HeadNetwork
    vectors: Array
    counts: list[int]
    background: Array


def make_paper_model(
    task: Task, examples: Examples, described: Manifest, settings: Settings, device: str, progress: Progress
) -> Parts:
    """`described` has the regime, and the annotator with its calibration if the model keeps one."""
    labels, texts = label_indices(task, examples), list(map(as_seen, examples.texts))
    targets = Targets(
        labels, examples.concepts, stopping_rows(labels, settings.seed), described.annotator is not None
    )
    with_tuning = settings.model_copy(update={"tune": settings.tunes(described.regime)})
    fitted = fit_networks(task, texts, targets, with_tuning, device, progress)
    network = Network(head=settings.head, encoder=fitted.spec, labels=Scaling.identity(len(task.labels)))
    parts, _ = finish(
        task, examples.texts, targets, fitted, described.model_copy(update={"network": network})
    )
    return parts


def fit_networks(
    task: Task, texts: list[str], targets: Targets, settings: Settings, device: str, progress: Progress
) -> Fitted:
    spec, width, module = choose_encoder(settings.encoder, texts, device)
    adapter: Weights = {}
    if module is not None and settings.tune:
        windows = Windower(module.tokenizer_json, spec)(texts)
        adapter, vectors = tune_encoder(
            module, windows, targets, settings.epochs, settings.seed, device, progress
        )
    del module  # The encoder that reads is about to take as much memory again.
    encoder = load_encoder(spec, adapter, device)

    def embed(windows: Windows, engine: Ray | None) -> Array:
        # A Ray worker loads an encoder of its own.
        load = partial(embedder, spec, adapter, None if engine else encoder)
        return embed_with(load, windows, engine, progress)

    if not adapter:
        windows = encoder.windows(texts)
        vectors = embed(windows, settings.engine)
    layer = ConceptLayer(width or vectors.shape[1], len(task.concepts), DROPOUT)
    head = HeadNetwork(HEADS[settings.head], len(task.concepts), len(task.labels))
    epochs = None if adapter else settings.epochs
    fit_head(
        FixedFeatures(vectors, windows.counts, "cpu"), layer, head, targets, epochs, settings.seed, progress
    )
    background = embed(encoder.windows(background_texts()), None)
    return Fitted(spec, adapter, layer, head, vectors, windows.counts, background)


def fit_head(
    features: FixedFeatures,
    layer: ConceptLayer,
    head: HeadNetwork,
    targets: Targets,
    epochs: int | None,
    seed: int,
    progress: Progress,
) -> None:
    """On fixed vectors a batch can be large, as borrowing and a rule's precision need it to be."""
    rows = np.flatnonzero(~targets.held_out)
    layer.standardise_on(features(rows)[0])
    Trainer(features, layer, head, targets).fit(Schedule.for_head(len(rows), epochs), seed, progress)


def finish(
    task: Task, texts: list[str], targets: Targets, fitted: Fitted, manifest: Manifest
) -> tuple[Parts, Reading]:
    """Calibrates the networks and learns the topic test. With the parts comes what they read in the data."""
    assert manifest.network is not None
    labels, held_out, head = targets.labels, targets.held_out, fitted.head
    parts = Parts(task, manifest, _weights(texts, fitted, held_out))
    parts = parts.updated(format_version=head.kind.format_version)
    parts, reading = _read_calibrated(parts, fitted, targets)
    logits = finishing.label_logits(head, reading.embeddings, reading.scores)
    weights = label_weights(labels[~held_out & (labels >= 0)], len(task.labels))
    scaling = finishing.fit_label_scaling(logits[held_out], labels[held_out], weights)
    return parts.updated(network=manifest.network.model_copy(update={"labels": scaling})), reading


def _weights(texts: list[str], fitted: Fitted, held_out: Array) -> Weights:
    topic = fit_topic(fitted.vectors, fitted.counts, held_out, fitted.background)
    return {
        **finishing.module_weights(concepts=fitted.layer, head=fitted.head),
        **grouped(adapter=fitted.adapter, topic=topic),
        "memory.directions": main_directions(fitted.vectors[:, : fitted.layer.width]),
        "memory.texts": np.unique(text_marks(texts)),
    }


def _read_calibrated(parts: Parts, fitted: Fitted, targets: Targets) -> tuple[Parts, Reading]:
    """The parts with their concepts calibrated, and what they then read in the data."""
    layer, held_out = torch_graph(fitted.layer, "cpu"), targets.held_out
    if targets.concepts_given:
        reading = read_vectors(parts, layer, fitted.vectors, fitted.counts)
        return parts, reading._replace(scores=targets.concepts.astype(float))
    logits = highest_window(layer(fitted.vectors)[1], fitted.counts)
    parts = parts.updated(concepts=fit_concept_scaling(logits[held_out], targets.concepts[held_out]))
    return parts, read_vectors(parts, layer, fitted.vectors, fitted.counts)
