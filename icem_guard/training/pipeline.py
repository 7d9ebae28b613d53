"""The steps of training, in order."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from icem_guard.compute.devices import seeded
from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.llms import LLMSource
from icem_guard.logic.calibration import Scaling
from icem_guard.logic.parts import NEWEST_VERSION, Manifest, Parts, Regime, text_marks
from icem_guard.logic.readings import Reading
from icem_guard.logic.task import Task
from icem_guard.nn.heads import HEADS
from icem_guard.nn.heads.base import TrainingRows
from icem_guard.reading.annotators import Annotator, load_annotator
from icem_guard.reading.encoders.choice import check_encoder, tokenizer_of
from icem_guard.reading.language import english_share, knows_only_english
from icem_guard.saved.loading import load_networks
from icem_guard.tables.labelled import Examples
from icem_guard.training import rows
from icem_guard.training.quantising import fitting_device
from icem_guard.training.reader import ReaderTrainer
from icem_guard.training.regimes import choose_regime
from icem_guard.training.scoring import log_gaps, read_rows, with_record
from icem_guard.training.settings import Settings
from icem_guard.training.splits import label_indices
from icem_guard.training.teaching.teacher import Teacher

logger = logging.getLogger(__name__)

_ENGLISH_ENOUGH = 0.9


@dataclass
class Training:
    task: Task
    settings: Settings
    annotator_source: "LLMSource | None"
    device: str
    progress: Progress

    def run(
        self, data: Examples, pool: list[str], validation: Examples | None
    ) -> tuple[Parts, Annotator | None]:
        """The model's parts, and the annotator if the model needs it at prediction time."""
        task = self.task
        rows.check_labels(task, data)
        if HEADS[self.settings.head].needs_labels and not (task.labels and len(data)):
            raise ICEMError(f"The '{self.settings.head}' head learns from labelled rows. Leave out --head.")
        pool = rows.fresh_pool(pool, data, validation)
        regime = choose_regime(task, data, len(pool), self.settings.regime)
        check_encoder(self.settings.encoder, self.settings.tune)
        if regime == "supervised" and self.annotator_source is not None:
            logger.warning("The annotator is not used, because training is supervised.")
        rest, kept_aside = (
            (data, validation) if validation else rows.set_aside(task, data, bool(pool), self.settings.seed)
        )
        parts, read = self.fit_reader(rest, pool, regime)
        parts = parts.with_weights({"memory.labelled": np.unique(text_marks(data.texts))})
        parts = self.scored(
            HEADS[self.settings.head].fit(parts, read, self.settings.seed, self.progress), kept_aside
        )
        return parts, self._annotator if regime == "self-supervised" else None

    @cached_property
    def _annotator(self) -> Annotator:
        return load_annotator(self.annotator_source, self.device)

    def fit_reader(self, data: Examples, pool: list[str], regime: Regime) -> tuple[Parts, TrainingRows]:
        examples, described = self._taught(data, pool, regime)
        rows.warn_of_concepts_never_true(self.task, examples)
        with seeded(self.settings.seed, self.device):
            trainer = ReaderTrainer(self.task, examples, self.settings, self.device, self.progress)
            parts, read = trainer.finish(trainer.train(self.settings.tunes(regime)), described)
        return parts.updated(english_only=self._reads_only_english(parts, examples.texts)), read

    def _reads_only_english(self, parts: Parts, texts: list[str]) -> bool:
        """A model taught in other languages has learned what it can of them, whatever its encoder."""
        assert parts.manifest.network is not None
        sample = texts[:: max(1, len(texts) // 200)]
        return bool(np.mean(list(map(english_share, sample))) >= _ENGLISH_ENOUGH) and knows_only_english(
            tokenizer_of(parts.manifest.network.encoder)
        )

    def _taught(self, data: Examples, pool: list[str], regime: Regime) -> tuple[Examples, Manifest]:
        task, data = self.task, rows.with_task_examples(self.task, data)
        described = Manifest(
            format_version=NEWEST_VERSION, regime=regime, concepts=Scaling.identity(len(task.concepts))
        )

        def teacher(examples: Examples) -> Teacher:
            return Teacher(task, examples, self._annotator, self.settings, self.device, self.progress)

        if regime == "supervised":
            return data, described
        if regime == "self-supervised":
            examples, scaling = teacher(data).annotate_as_it_will_read()
            kept = {"annotator": self._annotator.spec, "concepts": scaling}
            return rows.fully_annotated(examples), described.model_copy(update=kept)
        if pool and rows.only_labels_teach(task, data):
            data = rows.settled_by_labels(task, data, teacher(data).teach())
        return teacher(Examples.joined(data, Examples.unlabelled(pool, task))).teach(), described

    def scored(self, parts: Parts, kept_aside: Examples) -> Parts:
        annotator = self._annotator if parts.manifest.annotator else None
        reader, head = load_networks(parts, annotator, fitting_device(parts, self.device))
        texts = kept_aside.texts
        reading = (
            read_rows(reader, texts, self.progress, "Scoring") if texts else Reading.of(kept_aside.concepts)
        )
        labels = label_indices(self.task, kept_aside)
        log_gaps(parts, head, texts, reading, labels)
        return with_record(parts, head, reading, labels, kept_aside.concepts)
