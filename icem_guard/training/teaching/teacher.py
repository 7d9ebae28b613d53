"""The recipe: tune the annotator on what a person labelled, then ask it about the cells worth asking."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from icem_guard.compute.arrays import Array, logit, sigmoid
from icem_guard.compute.devices import choose_device, chunked
from icem_guard.compute.progress import Progress
from icem_guard.engines import map_chunks
from icem_guard.errors import ICEMError
from icem_guard.logic.calibration import Scaling, fit_concept_scaling
from icem_guard.logic.parts import AnnotatorSpec, Weights
from icem_guard.logic.task import Task, statements_of
from icem_guard.reading.annotators import Annotator, load_annotator
from icem_guard.reading.annotators.cache import Annotations, annotate
from icem_guard.reading.annotators.entailment import EntailmentModel
from icem_guard.reading.annotators.llm import ChatAnnotator
from icem_guard.reading.annotators.speaker import shown_to_annotator
from icem_guard.reading.cleaning import as_seen
from icem_guard.tables.labelled import Examples
from icem_guard.training.features import text_vectors
from icem_guard.training.regimes import cells_to_ask
from icem_guard.training.settings import Settings
from icem_guard.training.splits import label_indices, stratified_order
from icem_guard.training.teaching.label_evidence import with_label_evidence
from icem_guard.training.teaching.shortlist import Guesser, most_doubtful
from icem_guard.training.teaching.tuning import (
    FEWEST_TRUE_CELLS,
    Lesson,
    pairs_to_tune_on,
    tune,
    tuned_annotator,
)

logger = logging.getLogger(__name__)

_PAIRS_ON_A_CPU = 8_000
_PAIRS_ON_A_GPU = 300_000
_ROUNDS = 4
# A concept with no more than this share of empty cells, as a task's examples leave, is no reason to tune.
# Nor does it calibrate: a poor fit to it would flatten the scores of the concepts that need the annotator.
_FEW_GAPS = 0.02
# A cell that was not asked about takes the cheap model's guess only if that is this near to 0 or 1.
_SURE_GUESS = 0.15
_ROWS_AT_ONCE = 32
_PAIRS_TIMED = 16
# What tuning on a pair, and training the small model on a row, cost beside reading a pair.
_TUNING_COST, _TRAINING_COST = 2.5, 1.5


@dataclass
class Teacher:
    task: Task
    examples: Examples
    annotator: Annotator
    settings: Settings
    device: str
    progress: Progress

    def teach(self) -> Examples:
        """With each empty cell filled where it can be. A person's label always stays."""
        given, wanted = self.examples.concepts, self._wanted()
        gaps = wanted & np.isnan(given)
        if not gaps.any():
            return self.examples
        truth = np.where(gaps.any(axis=0), given, np.nan)
        telling = np.where(gaps.mean(axis=0) > _FEW_GAPS, given, np.nan)
        tunable = isinstance(self.annotator, EntailmentModel) and (telling == 1).sum() >= FEWEST_TRUE_CELLS
        self._announce(min(int(gaps.sum()), self._budget()), pairs_to_tune_on(truth) if tunable else 0)
        tuned = self._tuned(truth) if tunable else {}
        ask = partial(self._ask, self._asker(tuned))
        # A tuned annotator has seen the labelled cells, so they cannot calibrate it.
        calibrating = np.zeros_like(gaps) if tuned else wanted & ~np.isnan(telling)
        scaling = fit_concept_scaling(logit(ask(calibrating)), given)
        scores = self._filled(lambda cells: sigmoid(scaling.rescale(logit(ask(cells)))), gaps)
        scores = with_label_evidence(self.task, scores, label_indices(self.task, self.examples))
        return replace(self.examples, concepts=np.where(np.isnan(given), scores, given).astype(np.float32))

    def annotate_as_it_will_read(self) -> tuple[Examples, Scaling]:
        """For a model that keeps its annotator: every wanted cell, untuned, and the calibration to keep."""
        given, scores = self.examples.concepts, self._ask(self._asker({}), self._wanted())
        scaling = fit_concept_scaling(logit(scores), given)
        filled = np.where(np.isnan(given), sigmoid(scaling.rescale(logit(scores))), given)
        return replace(self.examples, concepts=filled.astype(np.float32)), scaling

    @cached_property
    def _texts(self) -> list[str]:
        return [shown_to_annotator(self.task.speaker, text) for text in self.examples.texts]

    @cached_property
    def _guesser(self) -> Guesser:
        texts, statements = list(map(as_seen, self.examples.texts)), statements_of(self.task)
        return Guesser(
            texts,
            statements,
            text_vectors(self.settings.encoder, texts + statements, self.device, self.progress),
        )

    def _wanted(self) -> Array:
        known = ~np.isnan(self.examples.concepts)
        order = stratified_order(label_indices(self.task, self.examples), self.settings.seed)
        wanted = cells_to_ask(known, order, self.settings.max_annotate)
        if left_out := int((~known.all(axis=1) & ~wanted.any(axis=1)).sum()):
            logger.info(
                "Annotating %d rows. It leaves the other %d unread.", wanted.any(axis=1).sum(), left_out
            )
        return wanted

    def _budget(self) -> int:
        if isinstance(self.annotator, ChatAnnotator):  # One request covers all of a text's statements.
            return self.examples.concepts.size
        workers = self.settings.engine.workers if self.settings.engine else 1
        return workers * (_PAIRS_ON_A_CPU if self.device == "cpu" else _PAIRS_ON_A_GPU)

    def _announce(self, asked: int, tuned_on: int) -> None:
        if not isinstance(self.annotator, EntailmentModel):
            logger.info(
                "The annotator will be asked %s questions. The bar shows the time left.", f"{asked:,}"
            )
            return
        sample = self._texts[:: max(1, len(self._texts) // _PAIRS_TIMED)][:_PAIRS_TIMED]
        began = time.monotonic()
        self.annotator.judge([(text, statements_of(self.task)[0]) for text in sample])
        work = asked + _TUNING_COST * tuned_on + _TRAINING_COST * len(self._texts)
        minutes = max(1, round(work * (time.monotonic() - began) / len(sample) / 60))
        logger.info(
            "Teaching takes about %d min, for %s questions. If it is stopped, run it again to go on.",
            *(minutes, f"{asked:,}"),
        )

    def _tuned(self, truth: Array) -> Weights:
        assert isinstance(self.annotator, EntailmentModel)
        rows = np.flatnonzero(~np.isnan(truth).all(axis=1))
        guesses = self._guesser.guess(self.examples.concepts)
        lesson = Lesson(
            [self._texts[row] for row in rows], statements_of(self.task), truth[rows], guesses[rows]
        )
        return tune(self.annotator, lesson, self.settings.seed, self.device, self.progress)

    def _filled(self, ask: Callable[[Array], Array], gaps: Array) -> Array:
        """Past the budget it asks in rounds, and the cheap model learns from each round what to ask next."""
        if gaps.sum() <= self._budget():
            return ask(gaps)
        answers, open_cells = self.examples.concepts.astype(float), gaps.copy()
        guesses = self._guesser.guess(answers)
        for _ in range(_ROUNDS):
            cells = most_doubtful(guesses, open_cells, self._budget() // _ROUNDS)
            answers[cells], open_cells = ask(cells)[cells], open_cells & ~cells
            guesses = self._guesser.guess(answers, guesses)
        sure = open_cells & (np.minimum(guesses, 1 - guesses) < _SURE_GUESS)
        return np.where(sure, guesses, np.where(gaps, answers, np.nan))

    def _asker(self, tuned: Weights) -> Callable[[], "_Asking"]:
        statements, spec = statements_of(self.task), self.annotator.spec
        if self.settings.engine and spec.id:
            return partial(_load_asking, spec, tuned, statements)
        asking = _asking(self.annotator, tuned, statements, self.device)
        return lambda: asking

    def _ask(self, load: Callable[[], "_Asking"], cells: Array) -> Array:
        scores, failures = np.full(cells.shape, np.nan), []
        chunks = list(chunked(np.flatnonzero(cells.any(axis=1)).tolist(), _ROWS_AT_ONCE))
        if not chunks:
            return scores
        questions = (([self._texts[row] for row in rows], cells[rows]) for rows in chunks)
        engine, done = self.settings.engine if self.annotator.spec.id else None, 0
        self.progress("Annotating", done, int(cells.sum()))
        for rows, answered in zip(chunks, map_chunks(load, questions, engine), strict=True):
            scores[rows], done = answered.scores, done + int(cells[rows].sum())
            failures += [(self.examples.texts[rows[at]], error) for at, error in answered.failures.items()]
            self.progress("Annotating", done, int(cells.sum()))
        if np.isnan(scores).all():
            raise ICEMError(f"The annotator failed on every text. {failures[0][1]}")
        for text, error in failures:
            logger.warning('The annotator failed on "%.40s…", so its concepts stay unknown: %s', text, error)
        return scores


_Asking = Callable[[tuple[list[str], Array]], Annotations]


def _asking(annotator: Annotator, tuned: Weights, statements: list[str], device: str) -> _Asking:
    if tuned and isinstance(annotator, EntailmentModel):
        annotator = tuned_annotator(annotator, tuned, device)
    return lambda question: annotate(annotator, question[0], statements, question[1])


def _load_asking(spec: AnnotatorSpec, tuned: Weights, statements: list[str]) -> _Asking:
    """In a Ray worker, on that worker's device."""
    device = choose_device()
    return _asking(load_annotator(spec.source, device, spec.revision), tuned, statements, device)
