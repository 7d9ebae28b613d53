"""The steps of training, in order."""

import logging
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt

from icem_guard.compute.arrays import Array
from icem_guard.compute.graphs import torch_graph
from icem_guard.compute.progress import Progress
from icem_guard.engines import Ray
from icem_guard.errors import ICEMError
from icem_guard.llms import LLMSource
from icem_guard.logic.calibration import Scaling, fit_concept_scaling
from icem_guard.logic.documents import Value
from icem_guard.logic.parts import EncoderSpec, Manifest, Network, Parts, Regime, Weights, text_marks
from icem_guard.logic.readings import Reading
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import Task
from icem_guard.nn.concepts import ConceptLayer
from icem_guard.nn.head_network import HeadNetwork
from icem_guard.nn.heads import HEADS, HeadName
from icem_guard.reading.annotators import Annotator, load_annotator
from icem_guard.reading.encoders import load_encoder
from icem_guard.reading.encoders.base import Encoder
from icem_guard.reading.encoders.cache import embedder
from icem_guard.reading.encoders.choice import check_encoder, choose_encoder
from icem_guard.reading.encoders.windows import Windower, Windows
from icem_guard.reading.pooling import highest_window
from icem_guard.reading.reader import read_vectors
from icem_guard.tables.labelled import Examples
from icem_guard.training import finishing
from icem_guard.training.book import learn_list
from icem_guard.training.features import Features, FixedFeatures, TunedFeatures, embed_with
from icem_guard.training.loop import Schedule, Targets, Trainer
from icem_guard.training.regimes import choose_regime, fill_concepts
from icem_guard.training.rehearsal import summarise
from icem_guard.training.scoring import with_record
from icem_guard.training.splits import label_indices, label_weights, with_validation
from icem_guard.training.topic import background_texts, fit_topic

logger = logging.getLogger(__name__)

_ROWS_TO_STANDARDISE = 256


class Settings(Value):
    head: HeadName
    regime: Regime | None
    encoder: str
    tune: bool | None
    max_annotate: PositiveInt | None
    epochs: PositiveInt | None
    seed: NonNegativeInt
    engine: Ray | None = None


class Fitted(NamedTuple):
    """The trained networks, and the final vectors of every window of the data and of the background."""

    spec: EncoderSpec
    adapter: Weights
    layer: ConceptLayer
    head: HeadNetwork
    vectors: Array
    counts: list[int]
    background: Array


def train(
    task: Task,
    data: Examples,
    validation: Examples | None,
    settings: Settings,
    annotator_source: "LLMSource | None",
    device: str,
    progress: Progress,
) -> tuple[Parts, Annotator | None]:
    """The model's parts, and the annotator if the model needs it at prediction time."""
    examples, held_out = with_validation(task, data, validation, settings.seed)
    regime = choose_regime(task, data, settings.regime)
    given = regime == "self-supervised"
    check_encoder(settings.encoder, settings.tune)
    annotator, scaling = None, None
    if regime != "supervised":
        annotator = load_annotator(annotator_source, device)
        examples, scaling = fill_concepts(
            task, examples, annotator, settings.max_annotate, settings.seed, progress
        )
    elif annotator_source is not None:
        logger.warning("The annotator is not used, because training is supervised.")
    if given:
        examples, held_out = _fully_annotated(examples, held_out)
    else:
        annotator, scaling = None, None
    targets = Targets(label_indices(task, examples), examples.concepts, held_out, concepts_given=given)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        fitted = fit_networks(task, examples.texts, targets, settings, device, progress)
    described = Manifest(
        regime=regime,
        network=Network(head=settings.head, encoder=fitted.spec, labels=Scaling.identity(len(task.labels))),
        annotator=annotator.spec if annotator else None,
        concepts=scaling or Scaling.identity(len(task.concepts)),
    )
    return finish(task, examples.texts, targets, fitted, described), annotator


def _fully_annotated(examples: Examples, held_out: Array) -> tuple[Examples, Array]:
    rows = np.flatnonzero(~np.isnan(examples.concepts).any(axis=1))
    if held_out[rows].all() or not held_out[rows].any():
        raise ICEMError("Too few rows were annotated to train and validate on. Raise --max-annotate.")
    if len(rows) < len(examples):
        logger.warning(
            "Self-supervised training uses only the %d annotated rows, of %d.", len(rows), len(examples)
        )
    return examples.subset(rows), held_out[rows]


def fit_networks(
    task: Task, texts: list[str], targets: Targets, settings: Settings, device: str, progress: Progress
) -> Fitted:
    spec, width, module = choose_encoder(settings.encoder, texts, device)
    tuning = module is not None and (not targets.concepts_given if settings.tune is None else settings.tune)
    rows = np.flatnonzero(~targets.held_out)

    def embed(encoder: Encoder, adapter: Weights, windows: Windows, engine: Ray | None) -> Array:
        # A Ray worker loads an encoder of its own.
        load = partial(embedder, spec, adapter, None if engine else encoder)
        return embed_with(load, windows, engine, progress)

    features: Features
    if module is not None and tuning:
        windows = Windower(module.tokenizer_json, spec)(texts)
        features = TunedFeatures(module, windows, device)
    else:
        encoder = load_encoder(spec, {}, device)
        windows = encoder.windows(texts)
        vectors = embed(encoder, {}, windows, settings.engine)
        features = FixedFeatures(vectors, windows.counts, device)
    with torch.no_grad():
        sample = features(np.random.default_rng(0).permutation(rows)[:_ROWS_TO_STANDARDISE])[0]
    layer = ConceptLayer(width or sample.shape[1], len(task.concepts), dropout=0.1 if tuning else 0.3)
    layer.to(device).standardise_on(sample)
    head = HeadNetwork(HEADS[settings.head], len(task.concepts), len(task.labels)).to(device)
    schedule = Schedule.suited_to(len(rows), tuning, settings.epochs)
    Trainer(features, layer, head, targets, len(task.labels)).fit(schedule, settings.seed, progress)
    adapter: Weights = {}
    if module is not None and tuning:
        adapter = module.adapter_weights()
        encoder = load_encoder(spec, adapter, device)
        vectors = embed(encoder, adapter, windows, settings.engine)
    background = embed(encoder, adapter, encoder.windows(background_texts()), None)
    return Fitted(spec, adapter, layer, head, vectors, windows.counts, background)


def finish(task: Task, texts: list[str], targets: Targets, fitted: Fitted, manifest: Manifest) -> Parts:
    """Calibrates the networks, learns the book and the topic test, and scores the whole."""
    assert manifest.network is not None
    labels, held_out, head = targets.labels, targets.held_out, fitted.head
    parts = Parts(task, manifest, _weights(texts, fitted, held_out))
    parts, reading = _read_calibrated(parts, fitted, targets)
    logits = finishing.label_logits(head, reading.embeddings, reading.scores)
    weights = label_weights(labels[~held_out], len(task.labels))
    scaling = finishing.fit_label_scaling(logits[held_out], labels[held_out], weights)
    network, truths = manifest.network.model_copy(update={"labels": scaling}), reading.scores > TRUE_ABOVE
    parts = parts.updated(network=network)
    if head.kind.has_book:
        book = learn_list(task, truths[~held_out], labels[~held_out], weights[labels[~held_out]])
        parts = parts.updated(book=book)
    # Where the annotator's scores are the concepts, agreeing with them says nothing.
    truth = targets.concepts[held_out] * (np.nan if targets.concepts_given else 1)
    chooser = finishing.decider_for(parts, head).head
    return with_record(parts, chooser, reading.select(held_out), labels[held_out], truth)


def _weights(texts: list[str], fitted: Fitted, held_out: Array) -> Weights:
    topic = fit_topic(fitted.vectors, fitted.counts, held_out, fitted.background)
    return {
        **finishing.module_weights(concepts=fitted.layer, head=fitted.head),
        **{f"adapter.{name}": array for name, array in fitted.adapter.items()},
        **{f"topic.{name}": array for name, array in topic.items()},
        "memory.directions": summarise(fitted.layer, fitted.vectors),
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
