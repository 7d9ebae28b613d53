"""Continues training on corrected rows. The encoder and the calibration stay as they are."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from icem_guard.compute.arrays import Array
from icem_guard.compute.devices import seeded
from icem_guard.compute.graphs import torch_graph
from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.logic.parts import Network, Parts, Weights, grouped, text_marks
from icem_guard.logic.readings import Reading
from icem_guard.nn.concepts import ConceptLayer, summed_concept_loss
from icem_guard.nn.head_network import HeadNetwork
from icem_guard.nn.layers import torch_layers
from icem_guard.reading.cleaning import as_seen
from icem_guard.reading.encoders.base import Encoder
from icem_guard.reading.pooling import pool_windows
from icem_guard.reading.reader import Reader, read_vectors
from icem_guard.reading.sentence_reader import SentenceReader
from icem_guard.tables.labelled import Examples
from icem_guard.training import finishing
from icem_guard.training.book import mend_book
from icem_guard.training.features import FixedFeatures, embed_all
from icem_guard.training.list_corrections import correct_list
from icem_guard.training.scoring import with_record
from icem_guard.training.splits import label_indices
from icem_guard.training.stand_ins import Rehearsal
from icem_guard.training.topic import admit, background_texts

_STEPS = 300
_BATCH = 64
_REHEARSAL_WEIGHT = 10.0


class _Rows(NamedTuple):
    """Labelled texts, embedded and annotated once."""

    vectors: Array
    counts: list[int]
    labels: Array
    concepts: Array  # NaN where nobody gave a value
    annotated: Array | None

    def read(self, parts: Parts, layer: ConceptLayer) -> Reading:
        reading = read_vectors(parts, torch_graph(layer, "cpu"), self.vectors, self.counts)
        return reading if self.annotated is None else reading._replace(scores=self.annotated)


def learn_corrections(
    parts: Parts,
    reader: Reader,
    corrections: Examples,
    validation: Examples | None,
    seed: int,
    progress: Progress,
) -> Parts:
    network, encoder = parts.manifest.network, reader.encoder
    if network is None or encoder is None:
        raise ICEMError("This model was never trained, so it cannot continue. Edit its policy, or train one.")
    if isinstance(reader, SentenceReader):
        return correct_list(parts, reader, corrections, validation, seed, progress)

    def prepared(examples: Examples) -> _Rows:
        windows = encoder.windows(list(map(as_seen, examples.texts)))
        vectors, labels = embed_all(encoder.embed, windows, progress), label_indices(parts.task, examples)
        annotated = reader.scores(examples.texts) if reader.annotator else None
        return _Rows(vectors, windows.counts, labels, examples.concepts, annotated)

    rows, (layer, head) = prepared(corrections), torch_layers(parts)
    with seeded(seed, "cpu"):
        loss = _CorrectionLoss(parts, network, layer, head, rows)
        _descend(loss, Rehearsal(parts, layer, head), np.random.default_rng(seed), progress)
    reading = rows.read(parts, layer)
    weights = {
        **parts.weights,
        **finishing.module_weights(concepts=layer, head=head),
        **_admitting(parts, rows.vectors[~reading.on_topic.repeat(rows.counts)], encoder, progress),
        "memory.texts": np.union1d(parts.weights["memory.texts"], text_marks(corrections.texts)),
    }
    # The earlier scores describe the earlier weights.
    parts = replace(parts, weights=weights).updated(scores={}, intervals={}, unscored=None)
    if head.kind.has_book:
        parts = parts.updated(book=mend_book(parts, reading.scores, rows.labels))
    if validation is None:
        return parts
    held_out = prepared(validation)
    reading = held_out.read(parts, layer)
    return with_record(
        parts, finishing.decider_for(parts, head).head, reading, held_out.labels, held_out.concepts
    )


class _CorrectionLoss:
    """How far the networks are from giving the corrected rows their labels and concepts."""

    def __init__(
        self, parts: Parts, network: Network, layer: ConceptLayer, head: HeadNetwork, rows: _Rows
    ) -> None:
        self.rows, self.parameters = len(rows.labels), [*layer.parameters(), *head.parameters()]
        self._layer, self._head, self._features = layer, head, FixedFeatures(rows.vectors, rows.counts, "cpu")
        self._concept_scaling, self._label_scaling = parts.manifest.concepts, network.labels
        self._learns_concepts = rows.annotated is None
        # A concept that nobody corrected should stay as the model found it.
        found = rows.read(parts, layer)
        wanted = found.with_concepts(rows.concepts) if self._learns_concepts else found
        self._concepts, self._labels = torch.tensor(wanted.scores).float(), torch.tensor(rows.labels)

    def __call__(self, batch: Array) -> Tensor:
        vectors, counts = self._features(batch)
        pairs, logits = self._layer(vectors)
        pairs, logits = pool_windows(pairs, logits, counts, torch)
        label_logits = self._label_scaling.rescale(self._head(pairs, self._concepts[batch])[0], torch)
        label_loss = cross_entropy(label_logits, self._labels[batch])
        if not self._learns_concepts:
            return label_loss
        concept_logits = self._concept_scaling.rescale(logits, torch)
        return label_loss + summed_concept_loss(concept_logits, self._concepts[batch])


def _descend(
    loss: _CorrectionLoss, rehearsal: Rehearsal, random: np.random.Generator, progress: Progress
) -> None:
    optimizer = torch.optim.Adam(loss.parameters, lr=5e-4)
    for step in range(_STEPS):
        progress("Learning corrections", step, _STEPS)
        batch = random.permutation(loss.rows)[:_BATCH]
        optimizer.zero_grad()
        (loss(batch) + _REHEARSAL_WEIGHT * rehearsal.drift(4 * _BATCH)).backward()
        optimizer.step()
    progress("Learning corrections", _STEPS, _STEPS)


def _admitting(parts: Parts, turned_away: Array, encoder: Encoder, progress: Progress) -> Weights:
    """The weights that must change for the topic test to pass these windows."""
    if not len(turned_away):
        return {}
    background = embed_all(encoder.embed, encoder.windows(background_texts()), progress)
    topic = admit(parts.group("topic"), turned_away, background)
    return grouped(topic=topic)
