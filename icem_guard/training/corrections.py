"""Continues training on corrected rows. The encoder and the calibration stay as they are."""

import copy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, kl_div

from icem_guard.compute.arrays import Array, sigmoid
from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.logic.calibration import rescale
from icem_guard.logic.parts import Network, Parts, Scaling, text_marks
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.tally import Tally, count_patterns
from icem_guard.nn.concepts import ConceptLayer, pool_windows
from icem_guard.nn.heads import HeadModule
from icem_guard.reading.networks import torch_modules
from icem_guard.reading.reader import DECIMALS, Reader, is_on_topic
from icem_guard.tables import Examples
from icem_guard.training import finishing
from icem_guard.training.book import learn_book
from icem_guard.training.candidates import Cases
from icem_guard.training.features import FixedFeatures, embed_all
from icem_guard.training.rehearsal import stand_ins
from icem_guard.training.splits import label_indices
from icem_guard.training.topic import admit, background_texts

_STEPS = 300
_BATCH = 64
_REHEARSAL_WEIGHT = 10.0


def learn_corrections(
    parts: Parts,
    reader: Reader,
    corrections: Examples,
    validation: Examples | None,
    seed: int,
    progress: Progress,
) -> Parts:
    network = parts.manifest.network
    if network is None or reader.networks is None:
        raise ICEMError("This model was never trained, so it cannot continue. Edit its policy, or train one.")
    encoder, rows = reader.networks.encoder, _Rows(parts, reader, corrections, progress)
    layer, head = torch_modules(parts, network)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        _adjust(parts, network, layer, head, rows, np.random.default_rng(seed), progress)
    marks = np.union1d(parts.weights["memory.texts"], text_marks(corrections.texts))
    weights = {**parts.weights, **finishing.module_weights(concepts=layer, head=head), "memory.texts": marks}
    turned_away = ~is_on_topic(parts, rows.vectors, rows.counts)
    if turned_away.any():
        background = embed_all(encoder.embed, encoder.windows(background_texts()), progress)
        topic = admit(parts.group("topic"), rows.vectors[turned_away.repeat(rows.counts)], background)
        weights |= {f"topic.{name}": array for name, array in topic.items()}
    # The earlier scores describe the earlier weights.
    updates: dict[str, object] = {"scores": {}}
    if network.head == "rulebook":
        scores, outputs = rows.judged_by(layer, head)
        truths, labels = Tally(parts.manifest.tally, parts.task).rows()
        # The tally stands for the texts that are not at hand, so that a new rule must be right on them too.
        cases = Cases(
            truths=np.concatenate([truths, scores > TRUE_ABOVE]),
            labels=np.concatenate([labels, rows.labels]),
            preferences=np.concatenate(
                [np.eye(len(parts.task.labels))[labels], rescale(outputs[0], network.labels)]
            ),
            weights=np.ones(len(labels) + len(scores)),
            held_out=np.arange(len(labels) + len(scores)) < len(labels),
        )
        updates["book"] = learn_book(parts.task, cases, keep=parts.manifest.book)
    if validation is None:
        return Parts(parts.task, parts.manifest.model_copy(update=updates), weights)
    held_out = _Rows(parts, reader, validation, progress)
    scores, outputs = held_out.judged_by(layer, head)
    updates["tally"] = count_patterns(scores > TRUE_ABOVE, held_out.labels, parts.task)
    parts = replace(parts, manifest=parts.manifest.model_copy(update=updates), weights=weights)
    on_topic = is_on_topic(parts, held_out.vectors, held_out.counts)
    return finishing.with_scores(parts, scores, outputs, on_topic, held_out.labels, validation.concepts)


class _Rows:
    def __init__(self, parts: Parts, reader: Reader, examples: Examples, progress: Progress) -> None:
        assert reader.networks is not None
        windows = reader.networks.encoder.windows(examples.texts)
        self.vectors, self.counts = (
            embed_all(reader.networks.encoder.embed, windows, progress),
            windows.counts,
        )
        self.labels, self.concepts = label_indices(parts.task, examples), examples.concepts
        self.annotated = reader.scores(examples.texts) if reader.annotator else None
        self._scaling = parts.manifest.concepts

    def judged_by(self, layer: ConceptLayer, head: HeadModule) -> tuple[Array, list[Array]]:
        pairs, logits = finishing.read_concepts(layer, self.vectors, self.counts)
        scores = (
            sigmoid(rescale(logits, self._scaling)).round(DECIMALS)
            if self.annotated is None
            else self.annotated
        )
        return scores, finishing.run_head(head, pairs, scores)


def _adjust(
    parts: Parts,
    network: Network,
    layer: ConceptLayer,
    head: HeadModule,
    rows: _Rows,
    random: np.random.Generator,
    progress: Progress,
) -> None:
    old_layer, old_head = copy.deepcopy(layer), copy.deepcopy(head)
    features, memory = (
        FixedFeatures(rows.vectors, rows.counts, "cpu"),
        torch.tensor(parts.weights["memory.directions"]),
    )
    # A concept that nobody corrected should stay as the model found it.
    found = rows.judged_by(layer, head)[0]
    wanted = found if rows.annotated is not None else np.where(np.isnan(rows.concepts), found, rows.concepts)
    concepts, labels = torch.tensor(wanted, dtype=torch.float32), torch.tensor(rows.labels)
    optimizer = torch.optim.Adam([*layer.parameters(), *head.parameters()], lr=5e-4)
    for step in range(_STEPS):
        progress("Learning corrections", step, _STEPS)
        batch = random.permutation(len(labels))[:_BATCH]
        vectors, counts = features(batch)
        pairs, logits = layer(vectors)
        pairs, logits = pool_windows(pairs, logits, counts)
        label_logits = _rescaled(head(pairs, concepts[batch])[0], network.labels)
        loss = torch.nn.functional.cross_entropy(label_logits, labels[batch])
        if rows.annotated is None:
            loss = (
                loss
                + binary_cross_entropy_with_logits(
                    _rescaled(logits, parts.manifest.concepts), concepts[batch]
                )
                * layer.concepts
            )
        others = stand_ins(memory, 4 * _BATCH)
        with torch.no_grad():
            old_pairs, old_logits = old_layer(others)
            scores = old_logits.sigmoid() if rows.annotated is None else torch.rand_like(old_logits).round()
            old_chances = old_head(old_pairs, scores)[0].softmax(dim=1)
        pairs, logits = layer(others)
        drift = kl_div(head(pairs, scores)[0].log_softmax(dim=1), old_chances, reduction="batchmean")
        drift = drift + binary_cross_entropy_with_logits(logits, old_logits.sigmoid()) * layer.concepts
        optimizer.zero_grad()
        (loss + _REHEARSAL_WEIGHT * drift).backward()
        optimizer.step()
    progress("Learning corrections", _STEPS, _STEPS)


def _rescaled(logits: Tensor, scaling: Scaling) -> Tensor:
    return logits * torch.tensor(scaling.scale) + torch.tensor(scaling.shift)
