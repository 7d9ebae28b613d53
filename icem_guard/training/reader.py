"""Trains the reader, whatever the head: its concepts, their calibration, and its topic test."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from icem_guard.compute.arrays import Array, main_directions
from icem_guard.compute.progress import Progress, in_even_steps
from icem_guard.logic.calibration import Scaling, fit_concept_scaling
from icem_guard.logic.parts import (
    EncoderSpec,
    Manifest,
    Network,
    Parts,
    Weights,
    grouped,
    text_marks,
)
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import Task
from icem_guard.nn.heads.base import TrainingRows
from icem_guard.reading.encoders import load_encoder
from icem_guard.reading.encoders.base import Encoder
from icem_guard.reading.encoders.cache import embedder, remembering
from icem_guard.reading.encoders.choice import choose_encoder
from icem_guard.reading.encoders.transformer import SentenceModule
from icem_guard.reading.encoders.windows import Windows
from icem_guard.reading.passages import Cutter
from icem_guard.reading.pooling import highest_window, mean_window
from icem_guard.reading.reader import Reader
from icem_guard.tables.labelled import Examples
from icem_guard.training import student, topic_test
from icem_guard.training.features import FrozenStates, TunedFeatures, embed_with
from icem_guard.training.quantising import fitting_device, int8_scales
from icem_guard.training.settings import Settings
from icem_guard.training.splits import label_indices, stratified_order
from icem_guard.training.teaching.label_evidence import is_router

_ROWS_TO_CALIBRATE, _CALIBRATION_SHARE, _MOST_CALIBRATION_ROWS = 600, 0.08, 400
_MOST_WARM_UP_ROWS = 2_000
_ROWS_FOR_EACH_UNRELATED, _FEWEST_UNRELATED = 6, 48
_MOST_ROWS_TO_COMPARE = 600
_ROWS_THAT_SHOW_A_SUBJECT = 4_000
_BLACK_BOX_FREEDOM = 0.02
_SELDOM = 0.05
# An LLM is slow, so it reads one in this many of the sentences on other subjects.
_ONE_OTHER_FOR_AN_LLM = 4


class Trained(NamedTuple):
    spec: EncoderSpec
    width: int | None  # of the embedding in each vector, if there is more
    weights: Weights
    others: list[str]  # the built-in sentences on other subjects, less those on this one


class _Read(NamedTuple):
    vectors: Array  # one for each window
    counts: Array  # each text's windows
    logits: Array  # (text, concept)

    def windows_of(self, rows: Array) -> Array:
        return self.vectors[rows.repeat(self.counts)]


def _sentences(encoder: Encoder, texts: Sequence[str]) -> Windows:
    return Cutter(encoder.windows)(texts).windows


@dataclass
class ReaderTrainer:
    task: Task
    examples: Examples
    settings: Settings
    device: str
    progress: Progress

    def __post_init__(self) -> None:
        rows, self._labels = len(self.examples), label_indices(self.task, self.examples)
        self._order = np.random.default_rng(self.settings.seed).permutation(rows)
        calibrating = min(rows * _CALIBRATION_SHARE, _MOST_CALIBRATION_ROWS) * (rows >= _ROWS_TO_CALIBRATE)
        self._calibrating = np.isin(
            np.arange(rows), stratified_order(self._labels, self.settings.seed)[: int(calibrating)]
        )
        # Few rows show only a part of their subject, so the encoder must keep its own idea of the rest.
        self._teaches_subject = bool(self.task.labels) and rows >= _ROWS_THAT_SHOW_A_SUBJECT
        refused = self.task.none_of_these
        self._refused = np.array([refused is not None and label == refused for label in self.examples.labels])

    def train(self, tuning: bool) -> Trained:
        spec, width, module = choose_encoder(self.settings.encoder, self.examples.texts, self.device)
        module = module if tuning else None
        in_context = self.settings.reads_in_context(module is not None)
        spec = spec.model_copy(update={"in_context": in_context})
        encoder = load_encoder(spec, {}, self.device)
        others = self._other_subjects(spec, encoder) if self.task.labels else []
        texts, lessons = self._lessons(others)
        lessons = lessons._replace(in_context=in_context)
        attention = self._warmed_up(
            remembering(spec, encoder), texts, lessons, before_tuning=module is not None
        )
        adapter = {} if module is None else self._tuned(module, attention, encoder, texts, lessons)
        weights = grouped(attention={**attention.weights(), **self._rivals()}, adapter=adapter)
        return Trained(spec, width, weights, others)

    def finish(self, trained: Trained, described: Manifest) -> tuple[Parts, TrainingRows]:
        """`described` has the regime, and the annotator with its calibration if the model keeps one."""
        task, labels, annotated = self.task, self._labels, described.annotator is not None
        network = Network(
            head=self.settings.head, encoder=trained.spec, labels=Scaling.identity(len(task.labels))
        )
        parts = self._quantised(
            Parts(task, described, trained.weights).updated(network=network), trained.spec
        )
        encoder = load_encoder(
            trained.spec,
            parts.group("adapter"),
            fitting_device(parts, self.device),
            scales=parts.group("int8"),
        )
        reader = Reader(parts, None, remembering(trained.spec, encoder))
        own = self._read(reader, self.examples.texts)
        scaling = fit_concept_scaling(
            own.logits[self._calibrating], self.examples.concepts[self._calibrating]
        )
        means = mean_window(own.vectors, own.counts.tolist())
        weights = {
            **self._black_box(means),
            "memory.directions": main_directions(self._some_states(reader)),
            "memory.texts": np.unique(text_marks(self.examples.texts)),
        }
        general: list[str] = []
        if task.labels:
            neutral = self._read(reader, topic_test.no_subject())
            embed = embedder(trained.spec, parts.group("adapter"), encoder)
            windows = _sentences(encoder, trained.others)
            others = [embed_with(lambda: embed, windows, None, self.progress), own.windows_of(self._refused)]
            was_taught = self._teaches_subject and bool(parts.group("adapter"))
            weights |= topic_test.fit_subjects(
                own.windows_of(~self._refused), np.concatenate(others), neutral.vectors, was_taught
            )
            general = topic_test.general_concepts(list(task.concepts), scaling.scores(neutral.logits))
        scores = np.nan_to_num(self.examples.concepts) if annotated else scaling.scores(own.logits)
        parts = parts.with_weights(weights).updated(
            concepts=described.concepts if annotated else scaling, general=general
        )
        fields = scores, means[:, : trained.width], labels, self.examples.concepts, self._calibrating
        return parts, TrainingRows(*(field[labels >= 0] for field in fields))

    def _quantised(self, parts: Parts, spec: EncoderSpec) -> Parts:
        """A frozen encoder stays as it is, so all models on it share one graph and its cached vectors."""
        if not self.settings.quantise or not parts.group("adapter"):
            return parts
        texts = self.examples.subset(self._order[:_MOST_ROWS_TO_COMPARE]).texts
        scales = int8_scales(spec, parts.group("adapter"), texts)
        return parts.with_weights(grouped(int8=scales))

    def _rivals(self) -> Weights:
        """A router's concepts compete, unless the rows often have two of them."""
        routing = np.array([self.task.supported_label(name) is not None for name in self.task.concepts])
        together = (self.examples.concepts[:, routing] > TRUE_ABOVE).sum(axis=1) > 1
        if not is_router(self.task) or together.mean() > _SELDOM:
            return {}
        return {"rivals": (np.outer(routing, routing) & ~np.eye(len(routing), dtype=bool)).astype(np.float32)}

    def _other_subjects(self, spec: EncoderSpec, encoder: Encoder) -> list[str]:
        def vectors(texts: Sequence[str]) -> Array:
            windows, engine = _sentences(encoder, texts), self.settings.engine
            # A Ray worker loads an encoder of its own.
            load = partial(embedder, spec, {}, None if engine else encoder)
            return np.asarray(mean_window(embed_with(load, windows, engine, self.progress), windows.counts))

        rows = self._order[~self._refused[self._order]][:_MOST_ROWS_TO_COMPARE]
        own, others = self.examples.subset(rows).texts, topic_test.other_subjects()
        others = others[::_ONE_OTHER_FOR_AN_LLM] if spec.kind == "prompteol" else others
        both = vectors(own + others)
        keep = topic_test.truly_other(both[: len(own)], both[len(own) :])
        return [text for text, kept in zip(others, keep, strict=True) if kept]

    def _lessons(self, others: list[str]) -> tuple[list[str], student.Lessons]:
        """With sentences on other subjects, of which no concept is true, so that an aside changes nothing."""
        rows = ~self._calibrating & (~np.isnan(self.examples.concepts).all(axis=1) | (self._labels >= 0))
        count = max(_FEWEST_UNRELATED, int(rows.sum()) // _ROWS_FOR_EACH_UNRELATED)
        unrelated = [
            others[at] for at in np.random.default_rng(self.settings.seed).permutation(len(others))[:count]
        ]
        concepts = np.vstack(
            [self.examples.concepts[rows], np.zeros((len(unrelated), len(self.task.concepts)))]
        )
        labels = np.concatenate([self._labels[rows], np.full(len(unrelated), -1)])
        on_subject = np.concatenate([~self._refused[rows], np.zeros(len(unrelated))])
        if not self._teaches_subject:
            on_subject[:] = np.nan
        return self.examples.subset(rows).texts + unrelated, student.Lessons(concepts, labels, on_subject)

    def _warmed_up(
        self, encoder: Encoder, texts: list[str], lessons: student.Lessons, before_tuning: bool
    ) -> student.Attention:
        rows = np.random.default_rng(self.settings.seed).permutation(len(texts))
        rows = rows[:_MOST_WARM_UP_ROWS] if before_tuning else rows
        windows = _sentences(encoder, [texts[row] for row in rows])
        features = FrozenStates(encoder, windows, self.progress)
        attention = student.Attention(features.sample(), lessons.concepts, len(self.task.labels))
        features.summarise = attention.to(self.device)
        stage = student.Stage.frozen(len(rows), None if before_tuning else self.settings.epochs)
        student.fit(attention, features, lessons.select(rows), stage, self.settings.seed, self.progress)
        return attention

    def _tuned(
        self,
        module: SentenceModule,
        attention: student.Attention,
        encoder: Encoder,
        texts: list[str],
        lessons: student.Lessons,
    ) -> Weights:
        features = TunedFeatures(module, _sentences(encoder, texts), self.device, attention)
        stage = student.Stage.tuning(len(texts), self.settings.epochs)
        student.fit(attention, features, lessons, stage, self.settings.seed, self.progress)
        return module.adapter_weights()

    def _read(self, reader: Reader, texts: Sequence[str]) -> _Read:
        def read(some: Sequence[str]) -> list[tuple[Array, Array]]:
            encoded = reader.encode(some)
            counts = encoded.cut.windows.counts
            return list(
                zip(
                    np.split(encoded.vectors, np.cumsum(counts)[:-1]),
                    highest_window(encoded.logits, counts),
                    strict=True,
                )
            )

        vectors, logits = zip(*in_even_steps(read, texts, self.progress, "Reading"), strict=True)
        return _Read(np.concatenate(vectors), np.array([len(each) for each in vectors]), np.stack(logits))

    def _some_states(self, reader: Reader) -> Array:
        assert reader.encoder is not None
        windows = _sentences(reader.encoder, self.examples.subset(self._order[:200]).texts)
        return FrozenStates(reader.encoder, windows, self.progress).sample()

    def _black_box(self, vectors: Array) -> Weights:
        """A logistic regression on the same encoder. It decides nothing: it shows what the rules cost."""
        vectors, labels = vectors[self._labels >= 0], self._labels[self._labels >= 0]
        if not len(labels):
            return {}
        mean, spread = vectors.mean(axis=0), vectors.std(axis=0) + 1e-4
        fit = LogisticRegression(C=_BLACK_BOX_FREEDOM, max_iter=500).fit((vectors - mean) / spread, labels)
        weights, bias = fit.coef_ / spread, fit.intercept_ - fit.coef_ / spread @ mean
        if len(weights) == 1:
            weights, bias = np.vstack([-weights, weights]), np.concatenate([-bias, bias])
        return {"black_box.weights": weights.astype(np.float32), "black_box.bias": bias.astype(np.float32)}
