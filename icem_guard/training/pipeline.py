"""The steps of training, in order."""

import logging
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt

from icem_guard.compute.arrays import Array, sigmoid
from icem_guard.compute.devices import choose_device
from icem_guard.compute.progress import Progress
from icem_guard.engines import Ray
from icem_guard.errors import ICEMError
from icem_guard.llms import LLMSource
from icem_guard.logic.calibration import fit_concept_scaling, rescale
from icem_guard.logic.documents import Value
from icem_guard.logic.parts import (
    EncoderSpec,
    Head,
    Manifest,
    Network,
    Parts,
    Regime,
    Scaling,
    Weights,
    text_marks,
)
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.tally import count_patterns
from icem_guard.logic.task import Task
from icem_guard.nn.concepts import ConceptLayer
from icem_guard.nn.heads import HEADS, HeadModule
from icem_guard.reading.annotators import Annotator, load_annotator
from icem_guard.reading.encoders import Encoder, load_encoder
from icem_guard.reading.encoders.cache import embed_cached
from icem_guard.reading.encoders.choice import check_encoder, choose_encoder
from icem_guard.reading.encoders.windows import Windower, Windows
from icem_guard.reading.passages import plain_tokenizer
from icem_guard.reading.reader import DECIMALS, is_on_topic
from icem_guard.tables import Examples
from icem_guard.training import finishing
from icem_guard.training.book import learn_book
from icem_guard.training.candidates import Cases
from icem_guard.training.features import Embed, Features, FixedFeatures, TunedFeatures, embed_all, embed_with
from icem_guard.training.loop import Schedule, Targets, Trainer
from icem_guard.training.regimes import choose_regime, fill_concepts
from icem_guard.training.rehearsal import summarise
from icem_guard.training.splits import label_indices, label_weights, with_validation
from icem_guard.training.topic import background_texts, fit_topic

logger = logging.getLogger(__name__)

_ROWS_TO_STANDARDISE = 256


class Settings(Value):
    head: Head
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
    head: HeadModule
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
    features: Features
    if module is not None and tuning:
        windows = Windower(plain_tokenizer(module.tokenizer_json), spec)(texts)
        features = TunedFeatures(module, windows, device)
    else:
        encoder = load_encoder(spec, {}, device)
        windows = encoder.windows(texts)
        vectors = _embed_data(encoder, spec, {}, windows, settings.engine, progress)
        features = FixedFeatures(vectors, windows.counts, device)
    with torch.no_grad():
        sample = features(np.random.default_rng(0).permutation(rows)[:_ROWS_TO_STANDARDISE])[0]
    layer = ConceptLayer(width or sample.shape[1], len(task.concepts), dropout=0.1 if tuning else 0.3).to(
        device
    )
    layer.standardise_on(sample)
    head = HEADS[settings.head](len(task.concepts), len(task.labels)).to(device)
    schedule = Schedule.suited_to(len(rows), tuning, settings.epochs)
    Trainer(features, layer, head, targets, len(task.labels)).fit(schedule, settings.seed, progress)
    adapter: Weights = {}
    if module is not None and tuning:
        adapter = module.adapter_weights()
        encoder = load_encoder(spec, adapter, device)
        vectors = _embed_data(encoder, spec, adapter, windows, settings.engine, progress)
    background = _embed_data(encoder, spec, adapter, encoder.windows(background_texts()), None, progress)
    return Fitted(spec, adapter, layer, head, vectors, windows.counts, background)


def _embed_data(
    encoder: Encoder,
    spec: EncoderSpec,
    adapter: Weights,
    windows: Windows,
    engine: Ray | None,
    progress: Progress,
) -> Array:
    if engine is None:
        return embed_all(_embedder(spec, adapter, encoder), windows, progress)
    return embed_with(partial(_embedder, spec, adapter), windows, engine, progress)


def _embedder(spec: EncoderSpec, adapter: Weights, encoder: Encoder | None = None) -> Embed:
    encoder = encoder or load_encoder(spec, adapter, choose_device())
    # A tuned encoder's vectors serve only this run, so they are not worth keeping.
    return encoder.embed if adapter else partial(embed_cached, spec, encoder.embed)


def finish(task: Task, texts: list[str], targets: Targets, fitted: Fitted, manifest: Manifest) -> Parts:
    """Calibrates the networks, learns the book and the topic test, and scores the whole."""
    assert manifest.network is not None
    labels, held_out = targets.labels, targets.held_out
    pairs, logits = finishing.read_concepts(fitted.layer, fitted.vectors, fitted.counts)
    if targets.concepts_given:
        scaling, scores = manifest.concepts, targets.concepts.astype(float)
    else:
        scaling = fit_concept_scaling(logits[held_out], targets.concepts[held_out])
        scores = sigmoid(rescale(logits, scaling)).round(DECIMALS)
    outputs = finishing.run_head(fitted.head, pairs, scores)
    weights = label_weights(labels[~held_out], len(task.labels))
    label_scaling = finishing.fit_label_scaling(outputs[0][held_out], labels[held_out], weights)
    network = manifest.network.model_copy(update={"labels": label_scaling})
    truths, book = scores > TRUE_ABOVE, []
    if network.head == "rulebook":
        book = learn_book(
            task, Cases(truths, labels, rescale(outputs[0], label_scaling), weights[labels], held_out)
        )
        for label in sorted(set(task.labels) - {rule.label for rule in book}):
            logger.warning(
                "No learned rule concludes '%(label)s'. Add a concept that marks it, put 'otherwise: "
                "%(label)s' in a policy, or train with --head linear.",
                {"label": label},
            )
    topic = fit_topic(fitted.vectors, fitted.counts, held_out, fitted.background)
    arrays = {
        **finishing.module_weights(concepts=fitted.layer, head=fitted.head),
        **{f"adapter.{name}": array for name, array in fitted.adapter.items()},
        **{f"topic.{name}": array for name, array in topic.items()},
        "memory.directions": summarise(fitted.layer, fitted.vectors),
        "memory.texts": np.unique(text_marks(texts)),
    }
    tally = count_patterns(truths[held_out], labels[held_out], task)
    learned = {"network": network, "concepts": scaling, "book": book, "tally": tally}
    parts = Parts(task, manifest.model_copy(update=learned), arrays)
    scores, outputs = scores[held_out], [output[held_out] for output in outputs]
    parts = finishing.with_confidence(parts, network, scores, outputs, labels[held_out])
    on_topic = is_on_topic(parts, fitted.vectors, fitted.counts)[held_out]
    # Where the annotator's scores are the concepts, agreeing with them says nothing.
    truth = targets.concepts[held_out] * (np.nan if targets.concepts_given else 1)
    return finishing.with_scores(parts, scores, outputs, on_topic, labels[held_out], truth)
