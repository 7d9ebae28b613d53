"""Runs one data set's trials. Each fit's figures are kept on disk, so a stopped run goes on where it was."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from tqdm import tqdm

from benchmarks.paper.baselines import bottlenecks, end_to_end
from benchmarks.paper.corpora import TEST, TRAIN, VALIDATION, Corpus
from benchmarks.paper.embeddings import fixed, tuned
from benchmarks.paper.icems import concept_embedding_model, icem
from benchmarks.paper.measures import measure
from benchmarks.paper.trials import Outcome, Trial
from icem_guard import ICEMError
from icem_guard.compute.arrays import Array
from icem_guard.compute.caches import digest
from icem_guard.compute.files import replacing
from icem_guard.compute.progress import Bars
from icem_guard.logic.parts import Weights
from icem_guard.logic.task import statements_of
from icem_guard.reading.annotators import load_annotator
from icem_guard.reading.annotators.cache import annotate
from icem_guard.reading.cleaning import as_seen
from icem_guard.saved.folders import read_model
from icem_guard.saved.locations import locate
from icem_guard.training.settings import Settings
from icem_guard.training.teaching.teacher import Teacher

# "efficiency" is Figure 2: supervised training with fewer concept labels.
Experiment: TypeAlias = Literal["supervised", "generative", "self-supervised", "efficiency"]
Fit: TypeAlias = Callable[[Trial, int], dict[str, Outcome]]
Record: TypeAlias = dict[str, Any]

_LABELLED_ROWS = (30, 100, 300, 1_000)
_ICEMS: dict[str, Fit] = {
    "rule": partial(icem, "rule"),
    "linear": partial(icem, "linear"),
    "rulebook": partial(icem, "rulebook"),
}
_FITS: dict[Experiment, dict[str, Fit]] = {
    "supervised": {"e2e": end_to_end, "cbm": bottlenecks, **_ICEMS},
    "generative": {"e2e": end_to_end, "cbm": bottlenecks, **_ICEMS},
    "self-supervised": {"e2e": end_to_end, **_ICEMS},
    "efficiency": {"cbm": bottlenecks, "cem": concept_embedding_model},
}


@dataclass(frozen=True)
class Setup:
    encoder: str
    frozen: bool
    tuned_from: str | None
    epochs: int | None
    annotator: str
    annotate: int | None
    annotate_test: int | None
    seeds: int
    device: str
    cache: Path


def run_experiment(corpus: Corpus, experiment: Experiment, setup: Setup) -> list[Record]:
    """One record for each method and seed, with the figures and what they were measured on."""
    records = []
    trials = list(_trials(corpus, experiment, setup))
    fits = [(*trial, name) for trial in trials for name in _FITS[experiment]]
    for trial, described, seed, name in tqdm(fits, desc=f"{corpus.task.name}, {experiment}", mininterval=5):
        path = setup.cache / f"fit-{digest(_fingerprint(trial), name, seed)}.json"
        if not path.exists():
            outcomes = _FITS[experiment][name](trial, seed)
            write_json(path, {method: measure(trial, outcome) for method, outcome in outcomes.items()})
        sizes = {
            "training_rows": int((trial.used & (corpus.split == TRAIN)).sum()),
            "concept_rows": int((~np.isnan(trial.targets.concepts)).any(axis=1).sum()),
            "test_rows": int(trial.tested.sum()),
        }
        for method, figures in json.loads(path.read_bytes()).items():
            records.append({"method": method, "seed": seed, **described, **sizes, **figures})
    return records


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(json.dumps(value), encoding="utf-8")


def _trials(corpus: Corpus, experiment: Experiment, setup: Setup) -> Iterator[tuple[Trial, Record, int]]:
    given, concepts = experiment == "self-supervised", corpus.examples.concepts
    used = np.ones(len(corpus.split), dtype=bool)
    if experiment == "generative":
        concepts = _taught(corpus, setup)
    elif given:
        concepts = _annotations(corpus, setup)
        used = np.asarray(~np.isnan(concepts).any(axis=1))
        if len(set(corpus.split[used])) < 3:
            raise ICEMError("Too few rows are annotated to train and validate on. Raise --annotate.")
    # Figure 2 would need an encoder tuned for each of its points. A self-supervised one stays frozen.
    tuning = experiment in ("supervised", "generative") and not setup.frozen
    if tuning and not setup.tuned_from:
        embedded = tuned(corpus, concepts, setup.encoder, setup.epochs, setup.device, setup.cache)
    else:
        # A saved encoder may have learned from people's concept labels, which the other regimes must not see.
        tuning = tuning and experiment == "supervised"
        embedded = fixed(corpus, setup.encoder, _adapter(setup) if tuning else {}, setup.device, setup.cache)
    trial = Trial(corpus, embedded, concepts, used, given)
    described: Record = {"encoder": setup.encoder, "tuned": tuning, **embedded.costs}
    if experiment in ("generative", "self-supervised"):
        described["annotator"] = setup.annotator
    for seed in range(setup.seeds):
        if experiment == "efficiency":
            for size in (*_LABELLED_ROWS, None):
                yield _with_fewer_labels(trial, size, seed), described, seed
        else:
            yield trial, described, seed


def _adapter(setup: Setup) -> Weights:
    assert setup.tuned_from is not None
    parts = read_model(locate(setup.tuned_from)).parts
    network, adapter = parts.manifest.network, parts.group("adapter")
    if network is None or network.encoder.id != setup.encoder or not adapter:
        raise ICEMError(f"'{setup.tuned_from}' has no tuned {setup.encoder}.")
    return adapter


def _taught(corpus: Corpus, setup: Setup) -> Array:
    """By training's own teacher, which is shown no concept label and no test row."""
    seen, concepts = corpus.split != TEST, np.full_like(corpus.examples.concepts, np.nan)
    examples = replace(corpus.examples.subset(seen), concepts=concepts[seen])
    annotator, settings = load_annotator(setup.annotator, setup.device), Settings(max_annotate=setup.annotate)
    concepts[seen] = (
        Teacher(corpus.task, examples, annotator, settings, setup.device, Bars()).teach().concepts
    )
    return concepts


def _annotations(corpus: Corpus, setup: Setup) -> Array:
    rows = corpus.sample(corpus.split != TEST, setup.annotate)
    rows |= corpus.sample(corpus.split == TEST, setup.annotate_test)
    texts, statements = list(map(as_seen, corpus.examples.texts)), statements_of(corpus.task)
    annotator, wanted = load_annotator(setup.annotator, setup.device), np.tile(rows[:, None], len(statements))
    return annotate(annotator, texts, statements, wanted, Bars()).scores.astype(np.float32)


def _with_fewer_labels(trial: Trial, size: int | None, seed: int) -> Trial:
    """Validation rows count too: a tenth of the labelled rows, and at least two."""
    if size is None:
        return trial
    corpus, held_out = trial.corpus, max(size // 10, 2)
    kept = corpus.sample(corpus.split == TRAIN, size - held_out, seed)
    kept |= corpus.sample(corpus.split == VALIDATION, held_out, seed)
    return replace(trial, concepts=np.where(kept[:, None], trial.concepts, np.float32("nan")))


def _fingerprint(trial: Trial) -> str:
    corpus = trial.corpus
    hashed = hashlib.sha256(f"{corpus.task.to_yaml()}{trial.concepts_given}".encode())
    for array in (
        trial.embedded.vectors,
        trial.concepts,
        trial.used,
        corpus.labels,
        corpus.examples.concepts,
    ):
        hashed.update(array.tobytes())
    return hashed.hexdigest()
