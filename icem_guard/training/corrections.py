"""Learns from corrected rows: first the concepts, and the head only where that is not enough."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations, pairwise

import numpy as np

from icem_guard.compute.arrays import Array, logit, sigmoid
from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.logic.decider import Decider
from icem_guard.logic.parts import Parts, grouped, text_marks
from icem_guard.logic.policy import Policy
from icem_guard.logic.readings import Reading
from icem_guard.logic.rules import TRUE_ABOVE, chance_above
from icem_guard.logic.wording import printable, why_not
from icem_guard.nn.heads.base import Head
from icem_guard.reading.annotators import Annotator
from icem_guard.reading.encoders.base import Encoder
from icem_guard.reading.policy_overlay import Overlay
from icem_guard.reading.reader import Reader
from icem_guard.reading.topic_test import margins
from icem_guard.tables.labelled import Examples
from icem_guard.training.scoring import read_rows, with_record
from icem_guard.training.splits import label_indices
from icem_guard.training.topic_test import admit, other_subjects

logger = logging.getLogger(__name__)

# In log-odds, how far past a rule's line a corrected score is taken.
_MARGIN = 1.0
# How many rows' weight the training texts have against a few corrections. More corrections raise it.
_MEMORY = 8.0
_MOST_MOVES, _LIKELIEST_MOVES = 3, 12


def with_examples(policy: Policy, rows: Examples) -> Policy:
    """No network reads a concept that the policy adds, so a correction to one becomes its example."""
    concepts, first = {}, rows.concepts.shape[1] - len(policy.concepts)
    for (name, concept), column in zip(policy.concepts.items(), rows.concepts.T[first:], strict=True):
        sides = dict.fromkeys(concept.examples, 1.0) | dict.fromkeys(concept.counterexamples, 0.0)
        sides |= {
            text.strip(): side for text, side in zip(rows.texts, column.tolist(), strict=True) if side >= 0
        }
        true, false = (
            tuple(text for text in sides if (sides[text] > TRUE_ABOVE) == wanted) for wanted in (True, False)
        )
        concepts[name] = concept.model_copy(update={"examples": true, "counterexamples": false})
    return policy.model_copy(update={"concepts": concepts})


@dataclass(frozen=True)
class Correcting:
    """The encoder and the calibration stay as they are. Everything is judged under the policy."""

    reader: Reader
    head: Head
    policy: Policy
    annotator: Annotator | None  # of the policy's added concepts
    rows: Examples
    progress: Progress

    def learn(self, validation: Examples | None, seed: int) -> Parts:
        rows = self.rows
        labels, marks = label_indices(self.reader.parts.task, rows), text_marks(rows.texts)
        if validation is not None:
            validation = _untaught(validation, marks)
        decider = Decider(self.reader.parts, self.head, self.policy)
        parts, reading = self._mend_reader(decider)
        made = decider.decide_however_unsure(reading)
        # No change to the head could overrule a pin, or make a text legible.
        within_reach = (
            (labels >= 0)
            & reading.on_topic
            & (reading.legible == 1)
            & [each.source != "pinned" for each in made]
        )
        wrong = [each.label != label for each, label in zip(made, rows.labels, strict=True)]
        if (within_reach & wrong).any():
            head = type(self.head)(parts)
            parts = head.mend(
                decider, reading.select(within_reach), labels[within_reach], seed, self.progress
            )
            decider = Decider(parts, type(head)(parts), self.policy)
        for text, label, values, prediction in zip(
            rows.texts, rows.labels, rows.concepts, decider.decide(reading), strict=True
        ):
            if fault := why_not(prediction, label, values.tolist()):
                logger.warning('Still wrong: "%.60s". %s', printable(text), printable(fault))
        return self._recorded(parts, marks, validation)

    def _mend_reader(self, decider: Decider) -> tuple[Parts, Reading]:
        """Moves the concepts and the topic test. Also gives the rows as the decider then gets them."""
        rows, parts = self.rows, self.reader.parts
        encoder = self.reader.encoder and _remembering(self.reader.encoder)
        reader = self._reader_of(parts, encoder)
        overlay = Overlay(reader, decider.task, self.policy, self.annotator)
        own = read_rows(reader, rows.texts, self.progress, "Reading")
        added = overlay.extended(rows.texts, own).scores[:, len(parts.task.concepts) :]

        def under_policy(reading: Reading) -> Reading:
            return overlay.shifted(reading._replace(scores=np.hstack([reading.scores, added])))

        if reader.annotator is None:
            reader = self._reader_of(self._with_concepts_moved(reader, decider, under_policy(own)), encoder)
            own = reader.read(rows.texts)
        meant = np.array([label not in (None, parts.task.none_of_these) for label in rows.labels])
        if (turned_away := meant & ~own.on_topic).any():
            reader = self._reader_of(_admitting(reader, rows.subset(turned_away).texts), encoder)
            own = reader.reading_of(reader.encode(rows.texts), own.scores)
        return reader.parts, under_policy(own)

    def _reader_of(self, parts: Parts, encoder: Encoder | None) -> Reader:
        return type(self.reader)(parts, self.reader.annotator, encoder)

    def _with_concepts_moved(self, reader: Reader, decider: Decider, reading: Reading) -> Parts:
        """By the change of weights that moves other texts least, given how the training texts varied."""
        parts, rows = reader.parts, self.rows
        wanted = np.array(
            [
                _wanted(decider, reading.select([at]), rows.concepts[at], rows.labels[at])
                for at in range(len(rows))
            ]
        )
        encoded, scaling = reader.encode(rows.texts), parts.manifest.concepts
        features, logits = reader.features(encoded), scaling.rescale(encoded.logits)
        spread = _second_moment(parts.weights["memory.directions"], features)
        change = np.zeros(features.shape[1:], dtype=np.float32)
        for column, name in enumerate(parts.task.concepts):
            if not (moved := wanted[:, column] != reading.scores[:, column]).any():
                continue
            goals = logit(chance_above(wanted[:, column], 1 - self.policy.thresholds.get(name, TRUE_ABOVE)))
            gaps: dict[int, float] = {}
            for row, (first, last) in enumerate(pairwise([0, *accumulate(encoded.cut.windows.counts)])):
                own = logits[first:last, column]
                goal = goals[row] if moved[row] else own.max()
                # The truest sentence takes the wanted score, and no other stays above it.
                gaps |= {
                    first + int(at): goal - own[at] for at in np.flatnonzero(own >= min(goal, own.max()))
                }
            seen, shifts = features[list(gaps), column], np.array(list(gaps.values())) / scaling.scale[column]
            change[column] = np.linalg.solve(
                seen.T @ seen + (_MEMORY + moved.sum() / 2) * spread, seen.T @ shifts
            )
        key = reader.corrected_weights
        return parts.with_weights({key: parts.weights.get(key, np.float32(0)) + change})

    def _recorded(self, parts: Parts, marks: Array, validation: Examples | None) -> Parts:
        memories = ("memory.texts", "memory.labelled")
        parts = parts.with_weights(
            {name: np.union1d(parts.weights.get(name, marks), marks) for name in memories}
        )
        if validation is None:
            return parts.updated(scores={}, intervals={}, unscored=None, tally_is_inherited=True)
        reader = self._reader_of(parts, self.reader.encoder)
        reading = read_rows(reader, validation.texts, self.progress, "Reading")
        labels, truth = (
            label_indices(parts.task, validation),
            validation.concepts[:, : len(parts.task.concepts)],
        )
        return with_record(parts, type(self.head)(parts), reading, labels, truth)


def _remembering(encoder: Encoder) -> Encoder:
    """Correcting changes only what comes after the encoder, so each window passes through it once."""
    known: dict[tuple[int, ...], tuple[Array, ...]] = {}

    def run(batch: Sequence[list[int]]) -> list[Array]:
        if new := [window for window in batch if tuple(window) not in known]:
            known.update(zip(map(tuple, new), zip(*encoder.run(new), strict=True), strict=True))
        vectors, *states = zip(*(known[tuple(window)] for window in batch), strict=True)
        # Token states are cut or filled to this batch's length. What lies past a window's end is masked.
        length = max(map(len, batch))
        padded = ([np.resize(own, (length, own.shape[1])) for own in layer] for layer in states)
        return [np.stack(vectors), *(np.stack(layer) for layer in padded)]

    return encoder._replace(run=run)


def _admitting(reader: Reader, texts: list[str]) -> Parts:
    """Has one sentence of each text count as the task's own."""
    test, vectors = reader.parts.group("topic"), (reader.encode([text]).vectors for text in texts)
    nearest = np.array([each[margins(test, each).argmax()] for each in vectors])
    others = reader.encode(other_subjects()[::3]).vectors
    return reader.parts.with_weights(grouped(topic=admit(test, nearest, others)))


def _untaught(validation: Examples, taught: Array) -> Examples:
    repeated = np.isin(text_marks(validation.texts), taught)
    if repeated.all():
        raise ICEMError("Every validation row is also a correction. Validate on other rows.")
    if repeated.any():
        logger.warning("%d validation rows are also corrections, so they are not scored.", repeated.sum())
    return validation.subset(~repeated)


def _wanted(decider: Decider, reading: Reading, given: Array, label: str | None) -> Array:
    """One text's scores with the person's concepts, and the smallest further change that gives its label."""
    found, sure = reading.scores[0], sigmoid(2 * _MARGIN)
    scores: Array = np.where(
        given > TRUE_ABOVE,
        np.maximum(found, sure),
        np.where(given <= TRUE_ABOVE, np.minimum(found, 1 - sure), found),
    )
    if label is None:
        return scores
    odds, moves = logit(scores), []
    for column, name in enumerate(decider.parts.task.concepts):
        for line in decider.lines(name):
            rising = bool(scores[column] <= line)
            goal = float(logit(line)) + (_MARGIN if rising else -_MARGIN)
            if not decider.task.points_against(name, rising, label) and given[column] != (goal <= 0):
                moves.append((abs(goal - odds[column]), column, float(sigmoid(goal))))
    moves.sort()
    changes = [
        some for size in range(_MOST_MOVES + 1) for some in combinations(moves[:_LIKELIEST_MOVES], size)
    ]
    changes += [(move,) for move in moves[_LIKELIEST_MOVES:]]
    changes.sort(key=lambda some: sum(distance for distance, _, _ in some))
    trials = np.tile(scores, (len(changes), 1))
    for trial, change in zip(trials, changes, strict=True):
        for _, column, goal in change:
            trial[column] = goal
    made = decider.decide_however_unsure(reading.select([0] * len(trials)).with_concepts(trials))
    return next((trial for trial, each in zip(trials, made, strict=True) if each.label == label), scores)


def _second_moment(summary: Array, features: Array) -> Array:
    """Of the training texts' features. What the kept directions leave out is judged from these ones."""
    width, basis = summary.shape[1], np.linalg.qr(summary.T)[0]
    flat = features.reshape(-1, width)
    rest = np.square(flat - flat @ basis @ basis.T).mean()
    return np.asarray(
        summary.T.astype(float) @ summary + max(rest, 1e-3 * np.square(flat).mean()) * np.eye(width)
    )
