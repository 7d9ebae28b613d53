"""What every method is given, which is one reader as training makes it, and what each hands back."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file, save_file

from benchmarks.paper.corpora import TEST, TRAIN, VALIDATION, Corpus
from icem_guard.compute.arrays import Array
from icem_guard.compute.files import replacing
from icem_guard.compute.progress import in_steps
from icem_guard.evaluation.interventions import Relabel, Rescore
from icem_guard.logic.parts import Parts, Regime, grouped
from icem_guard.logic.policy import Policy
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import Rule
from icem_guard.nn.heads.base import TrainingRows
from icem_guard.reading.annotators import load_annotator
from icem_guard.reading.pooling import mean_window
from icem_guard.saved.folders import read_model, write_model
from icem_guard.saved.loading import load_networks
from icem_guard.tables.labelled import Examples
from icem_guard.training.pipeline import Training


@dataclass(frozen=True)
class Trial:
    corpus: Corpus  # the validation and test rows that are read
    parts: Parts
    rows: TrainingRows
    reading: Reading  # with each text's vector in place of its embeddings
    costs: dict[str, float]  # in processor time

    @property
    def validating(self) -> Array:
        return np.asarray(self.corpus.split == VALIDATION)

    @property
    def tested(self) -> Array:
        return np.asarray(self.corpus.split == TEST)


class Outcome(NamedTuple):
    """A trained method, on the tested rows. One with no concepts has only labels."""

    validation_accuracy: float
    labels: Array
    scores: Array | None = None
    relabel: Relabel | None = None
    rescore: Rescore | None = None
    predictions: list[Prediction] | None = None
    book: list[Rule] | None = None
    on_topic: Array | None = None


def trial_of(corpus: Corpus, examples: Examples, training: Training, regime: Regime, folder: Path) -> Trial:
    """Trains a reader on `examples`, and reads the corpus's other rows with it, unless `folder` has them."""
    corpus, path = corpus.subset(corpus.split != TRAIN), folder / "read.safetensors"
    if not path.exists():
        began = time.process_time()
        parts, rows = training.fit_reader(examples, [], regime)
        minutes = (time.process_time() - began) / 60
        write_model(parts, Policy(), folder)
        read = _reader_of(parts, rows.vectors.shape[1], training)
        began = time.process_time()
        reading = Reading.joined(list(in_steps(read, corpus.examples.texts, training.progress, "Reading")))
        speed = len(corpus.labels) / (time.process_time() - began)
        costs = {"training_minutes": np.array([minutes]), "texts_per_second": np.array([speed])}
        arrays = grouped(rows=rows._asdict(), reading=reading._asdict(), costs=costs)
        with replacing(path) as draft:
            # safetensors writes an array's memory as it lies, which scrambles one in column order.
            save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, draft)
    parts = read_model(folder).parts
    kept = Parts(parts.task, parts.manifest, load_file(path))
    measured = {name: float(value[0]) for name, value in kept.group("costs").items()}
    return Trial(
        corpus, parts, TrainingRows(**kept.group("rows")), Reading(**kept.group("reading")), measured
    )


def _reader_of(parts: Parts, width: int, training: Training) -> Callable[..., list[Reading]]:
    annotator = (
        load_annotator(training.annotator_source, training.device) if parts.manifest.annotator else None
    )
    reader, _ = load_networks(parts, annotator, "cpu" if parts.group("int8") else training.device)

    def read(texts: list[str]) -> list[Reading]:
        reading, encoded = reader.read_encoded(texts)
        assert encoded is not None
        return [
            reading._replace(embeddings=mean_window(encoded.vectors[:, :width], encoded.cut.windows.counts))
        ]

    return read
