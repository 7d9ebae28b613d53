"""Gives passages their scores for one concept. No passage is read twice while it is remembered."""

from collections.abc import Callable, Sequence
from itertools import chain
from threading import Lock
from typing import Generic, Protocol, TypeVar

import numpy as np
import regex
from cachetools import LRUCache

from icem_guard.compute.arrays import Array, logit, sigmoid
from icem_guard.compute.caches import digest
from icem_guard.errors import ICEMError
from icem_guard.logic.calibration import DECIMALS
from icem_guard.model import ICEM
from icem_guard.reading.annotators import Annotator, reads_only_english
from icem_guard.reading.annotators.examples import Correction
from icem_guard.reading.annotators.speaker import spoken_by
from icem_guard.reading.encoders.base import Encoder
from icem_guard.reading.language import knows_only_english

Answer = TypeVar("Answer")

_PASSAGES_KEPT = 50_000
# A graded rule may act on a score this low, so from here up a withdrawal is looked for.
_FAINTEST = 0.05
_SPACE_AFTER_A_STOP = regex.compile(r"(?<=[\p{Sentence_Terminal}…][\"'”’)\]]*) ")


class Scorer(Protocol):
    english_only: bool

    def scores(self, passages: Sequence[str]) -> Sequence[float | None]:
        """None for a passage that the model cannot read."""


class Remembered(Generic[Answer]):
    """Runs a batch function on only the texts that are new. Texts are kept as hashes."""

    def __init__(self, run: Callable[[list[str]], Sequence[Answer]]) -> None:
        self._run, self._lock = run, Lock()
        self._kept: LRUCache[str, Answer] = LRUCache(_PASSAGES_KEPT)

    def __call__(self, texts: Sequence[str]) -> list[Answer]:
        keys = {text: digest(text) for text in texts}
        with self._lock:
            answers = {text: self._kept[key] for text, key in keys.items() if key in self._kept}
        if new := [text for text in keys if text not in answers]:
            answers.update(zip(new, self._run(new), strict=True))
            with self._lock:
                self._kept.update((keys[text], answers[text]) for text in new)
        return [answers[text] for text in texts]


class TrainedModel:
    """One reading of a passage serves all of a model's concepts."""

    def __init__(self, model: ICEM) -> None:
        self.model = model
        self.rows = Remembered(self._read)
        manifest, encoder = model.decider.parts.manifest, model.reader.encoder
        self.english_only = manifest.english_only
        if manifest.format_version == 1 and encoder:  # It does not say what language it learned.
            self.english_only = knows_only_english(encoder.windows.tokenizer)

    def _read(self, passages: list[str]) -> list[Array | None]:
        reading = self.model.overlay.read(passages)
        rows = zip(_finite(reading.scores), reading.legible, strict=True)
        return [row if legible == 1 else None for row, legible in rows]


class ModelScorer:
    def __init__(self, trained: TrainedModel, concept: str, whole: bool) -> None:
        self._trained, self._column = trained, list(trained.model.task.concepts).index(concept)
        self.english_only, self._whole = trained.english_only, whole

    def scores(self, passages: Sequence[str]) -> list[float | None]:
        rows = self._trained.rows(list(map(self._in_one_window, passages)) if self._whole else passages)
        return [None if row is None else round(float(row[self._column]), DECIMALS) for row in rows]

    def _in_one_window(self, passage: str) -> str:
        encoder, joined = self._trained.model.reader.encoder, as_one_sentence(passage)
        if encoder and encoder.windows([joined]).counts[0] > 1:
            raise ICEMError(f"it is read whole, and its model takes at most {encoder.windows.size} tokens")
        return joined


def as_one_sentence(text: str) -> str:
    """A model reads sentence by sentence, and ends one only at a stop with a space after it."""
    return _SPACE_AFTER_A_STOP.sub("", " ".join(text.split()))


class StatementScorer:
    """A passage that bears out `undone_by` as well does not count."""

    def __init__(
        self, annotator: Annotator, statement: str, speaker: str | None, undone_by: str | None = None
    ) -> None:
        self._annotator, self._statement, self._speaker = annotator, statement, speaker
        self.undone_by, self.english_only = undone_by, reads_only_english(annotator)
        self.identity = digest(annotator.identity, statement, speaker, undone_by)
        self._correct: Callable[[Sequence[str], Array], Array] = lambda _, logits: logits
        self._remembered = Remembered(self._score)

    def scores(self, passages: Sequence[str]) -> list[float]:
        return self._remembered(passages)

    def learn(self, comparer: Encoder, examples: list[list[str]], counterexamples: list[list[str]]) -> None:
        """Each comes as its passages. A counterexample's are all false, and an example's best is true."""
        passages = list(dict.fromkeys(chain(*examples, *counterexamples)))
        logits = dict(zip(passages, self._logits(passages), strict=True))
        true = [max(example, key=logits.__getitem__) for example in examples]
        texts = [*true, *chain(*counterexamples)]
        truths = np.arange(len(texts)) < len(true)
        self._correct = Correction(
            comparer, self._statement, texts, np.array([logits[each] for each in texts]), truths
        )
        self.identity = digest(self.identity, examples, counterexamples)

    def _score(self, passages: list[str]) -> list[float]:
        scores = sigmoid(self._correct(passages, self._logits(passages)))
        return list(map(float, scores.round(DECIMALS)))

    def _logits(self, passages: list[str]) -> Array:
        # Only a passage with context has several lines, and the last is the speaker's.
        lines = (passage.rpartition("\n") for passage in passages)
        texts = [before + gap + spoken_by(self._speaker, own) for before, gap, own in lines]
        scores = ask(self._annotator, texts, self._statement)
        if self.undone_by and len(true := np.flatnonzero(scores > _FAINTEST)):
            undone = ask(self._annotator, [texts[row] for row in true], self.undone_by)
            scores[true] = np.minimum(scores[true], 1 - undone)
        return logit(scores)


def ask(annotator: Annotator, texts: Sequence[str], statement: str) -> Array:
    answers = annotator.score([(text, [statement]) for text in texts])
    for answer in answers:
        if isinstance(answer, ICEMError):
            raise answer
    return _finite(np.array(answers))[:, 0]


def _finite(scores: Array) -> Array:
    # Every comparison with NaN is false, so it would pass for a harmless text.
    if not np.isfinite(scores).all():
        raise ICEMError("the model gave a score that is not a number")
    return scores
