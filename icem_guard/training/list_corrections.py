"""Continues a list model on corrected rows. Its attention moves, and the encoder stays as it is."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from icem_guard.compute.arrays import Array, logit
from icem_guard.compute.devices import seeded
from icem_guard.compute.progress import Progress
from icem_guard.logic.ordered import OrderedList
from icem_guard.logic.parts import Parts, Weights, grouped, text_marks
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.nn.attention import attend
from icem_guard.reading.pooling import highest_window
from icem_guard.reading.sentence_reader import SentenceReader
from icem_guard.reading.subjects import margins
from icem_guard.tables.labelled import Examples
from icem_guard.training.book import mend_book
from icem_guard.training.features import FrozenStates, embed_all
from icem_guard.training.scoring import with_record
from icem_guard.training.splits import label_indices
from icem_guard.training.stand_ins import stand_ins
from icem_guard.training.subjects import other_subjects
from icem_guard.training.topic import admit

_STEPS = 200
_BATCH = 32
_RATE = 5e-3
_STAND_INS = 512
_REHEARSAL_WEIGHT = 6.0
_MOST_FLIPS, _DOUBTFUL_CONCEPTS = 3, 12


def correct_list(
    parts: Parts,
    reader: SentenceReader,
    corrections: Examples,
    validation: Examples | None,
    seed: int,
    progress: Progress,
) -> Parts:
    task, texts, labels = parts.task, corrections.texts, label_indices(parts.task, corrections)
    weights = dict(parts.weights)
    for memory in ("memory.texts", "memory.labelled"):
        weights[memory] = np.union1d(weights[memory], text_marks(texts))
    if reader.annotator is None:
        rows = zip(reader.scores(texts), corrections.concepts, corrections.labels, strict=True)
        wanted = np.array([_wanted(parts, *row) for row in rows])
        states = FrozenStates(reader.encoder, reader.cutter(texts).windows, progress, "cpu")
        with seeded(seed, "cpu"):
            weights |= _moved_attention(parts, states, wanted, progress)
    # The earlier scores describe the earlier weights.
    parts = replace(parts, weights=weights).updated(scores={}, intervals={}, unscored=None)
    reading = SentenceReader(parts, reader.annotator, reader.encoder).read(texts)
    meant = np.array([label not in (None, task.none_of_these) for label in corrections.labels])
    if (turned_away := meant & ~reading.on_topic).any():
        admitted = _admitting(parts, reader, corrections.subset(turned_away).texts, progress)
        parts = replace(parts, weights={**weights, **admitted})
    if (labels >= 0).any():
        parts = parts.updated(book=mend_book(parts, reading.scores, labels))
    if validation is None:
        return parts
    assert parts.manifest.network is not None
    reading = SentenceReader(parts, reader.annotator, reader.encoder).read(validation.texts)
    head = OrderedList(task, parts.manifest.network)
    return with_record(parts, head, reading, label_indices(task, validation), validation.concepts)


def _wanted(parts: Parts, found: Array, given: Array, label: str | None) -> Array:
    """The person's concepts. If they do not lead to the label, the likeliest misreading is mended too."""
    task, scores = parts.task, np.where(np.isnan(given), found, given)
    names = list(task.concepts)

    def leads_to_label(row: Array) -> bool:
        concepts = dict(zip(names, row, strict=True))
        return (
            next((rule.label for rule in parts.manifest.book if rule.holds(concepts)), task.none_of_these)
            == label
        )

    if label is None or leads_to_label(scores):
        return scores
    doubt = np.abs(logit(found))
    flippable = [
        at
        for at in np.argsort(doubt).tolist()
        if np.isnan(given[at]) and not task.points_against(names[at], found[at] <= TRUE_ABOVE, label)
    ]
    changes = [
        list(some)
        for size in range(_MOST_FLIPS)
        for some in combinations(flippable[:_DOUBTFUL_CONCEPTS], size + 1)
    ]
    changes += [[at] for at in flippable[_DOUBTFUL_CONCEPTS:]]
    for change in sorted(changes, key=lambda some: doubt[some].sum()):
        flipped = scores.copy()
        flipped[change] = found[change] <= TRUE_ABOVE
        if leads_to_label(flipped):
            return flipped
    return scores


def _moved_attention(parts: Parts, features: FrozenStates, wanted: Array, progress: Progress) -> Weights:
    """Towards the wanted scores, while stand-ins for the training texts keep theirs."""
    before = {name: torch.tensor(array) for name, array in parts.group("attention").items()}
    layer = {**before, "weights": before["weights"].clone().requires_grad_()}
    scaling, targets = parts.manifest.concepts, torch.tensor(wanted, dtype=torch.float32)
    features.summarise = lambda states, mask: attend(layer, states, mask.float(), torch)[0]

    def loss(logits: Tensor, target: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(scaling.rescale(logits, torch), target) * target.shape[1]

    optimizer = torch.optim.Adam([layer["weights"]], lr=_RATE)
    for step in range(_STEPS):
        progress("Learning corrections", step, _STEPS)
        rows, others = torch.randperm(len(wanted))[:_BATCH].numpy(), stand_ins(parts, _STAND_INS)
        was, now = (others @ each["weights"].T + each["bias"] for each in (before, layer))
        drift = loss(now, scaling.rescale(was, torch).sigmoid())
        optimizer.zero_grad()
        (loss(highest_window(*features(rows), torch), targets[rows]) + _REHEARSAL_WEIGHT * drift).backward()
        optimizer.step()
    progress("Learning corrections", _STEPS, _STEPS)
    return {"attention.weights": layer["weights"].detach().numpy()}


def _admitting(parts: Parts, reader: SentenceReader, texts: list[str], progress: Progress) -> Weights:
    """The weights that must change for one sentence of each text to count as the task's own."""
    test, vectors = parts.group("topic"), (reader.encode([text]).vectors for text in texts)
    nearest = np.array([each[margins(test, each).argmax()] for each in vectors])
    others = embed_all(reader.encoder.embed, reader.cutter(other_subjects()[::3]).windows, progress)
    return grouped(topic=admit(test, nearest, others))
