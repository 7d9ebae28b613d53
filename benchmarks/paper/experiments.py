"""Runs one data set's trials. Each fit's figures are kept on disk, so a stopped run goes on where it was."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from benchmarks.paper.baselines import bottlenecks, concept_embedding_model, end_to_end
from benchmarks.paper.corpora import TEST, TRAIN, VALIDATION, Corpus
from benchmarks.paper.icems import icem
from benchmarks.paper.measures import measure
from benchmarks.paper.trials import Outcome, Trial, trial_of
from icem_guard.compute.caches import digest
from icem_guard.compute.files import replacing
from icem_guard.compute.progress import Bars
from icem_guard.logic.parts import Regime
from icem_guard.nn.heads import HEADS
from icem_guard.training.pipeline import Training
from icem_guard.training.settings import Settings

# "efficiency" is Figure 2: supervised training with fewer concept labels.
Experiment: TypeAlias = Literal["supervised", "generative", "self-supervised", "efficiency"]
Fit: TypeAlias = Callable[[Trial, int], dict[str, Outcome]]
Record: TypeAlias = dict[str, Any]

_LABELLED_ROWS = (30, 100, 300, 1_000)
_NAMES = {"rule": "R-ICEM", "linear": "L-ICEM", "rulebook": "Rulebook"}
_FITS: dict[str, Fit] = {
    "e2e": end_to_end,
    "cbm": bottlenecks,
    "cem": concept_embedding_model,
    **{head: partial(icem, name, HEADS[head]) for head, name in _NAMES.items()},
}


@dataclass(frozen=True)
class Setup:
    encoder: str
    in_context: bool
    frozen: bool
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
    for trial, described, seed in _trials(corpus, experiment, setup):
        for name in ["cbm"] if experiment == "efficiency" else _FITS:
            path = (
                setup.cache / f"fit-{digest(trial.parts.digest, len(trial.corpus.labels), name, seed)}.json"
            )
            if not path.exists():
                outcomes = _FITS[name](trial, seed)
                write_json(path, {method: measure(trial, outcome) for method, outcome in outcomes.items()})
            for method, figures in json.loads(path.read_bytes()).items():
                records.append({"method": method, "seed": seed, **described, **figures})
    return records


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(json.dumps(value), encoding="utf-8")


def _trials(corpus: Corpus, experiment: Experiment, setup: Setup) -> Iterator[tuple[Trial, Record, int]]:
    """One reader serves every seed, since it takes nearly all of the time."""
    regime: Regime = "supervised" if experiment == "efficiency" else experiment
    tuning = experiment in ("supervised", "generative") and not setup.frozen
    settings = Settings(
        in_context=setup.in_context,
        encoder=setup.encoder,
        tune=tuning,
        epochs=setup.epochs if tuning else None,
        max_annotate=setup.annotate,
    )
    training, is_training = (
        Training(corpus.task, settings, setup.annotator, setup.device, Bars()),
        corpus.split == TRAIN,
    )
    if regime == "self-supervised":
        sampled = (corpus.sample(corpus.split == part, setup.annotate_test) for part in (VALIDATION, TEST))
        corpus = corpus.subset(np.any([is_training, *sampled], axis=0))
        is_training = corpus.split == TRAIN
    for size in (*_LABELLED_ROWS, None) if experiment == "efficiency" else (None,):
        shown = corpus.sample(is_training, size) & (regime == "supervised")
        concepts = np.where(shown[:, None], corpus.examples.concepts, np.float32("nan"))
        examples = replace(corpus.examples, concepts=concepts).subset(is_training)
        key = digest(
            corpus.task.to_yaml(), corpus.examples.texts, regime, size, settings.model_dump(), setup.annotator
        )
        trial = trial_of(corpus, examples, training, regime, setup.cache / f"reader-{key}")
        described: Record = {
            "encoder": setup.encoder,
            "tuned": tuning,
            "annotator": setup.annotator,
            "training_rows": len(trial.rows.labels),
            "concept_rows": int((~np.isnan(trial.rows.concepts)).any(axis=1).sum()),
            "test_rows": int(trial.tested.sum()),
            **trial.costs,
        }
        for seed in range(setup.seeds):
            yield trial, described, seed
