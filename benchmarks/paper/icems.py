"""ICEM's heads on a trial's reader: fitted as training fits them, and deciding as a loaded model decides."""

from benchmarks.paper.trials import Outcome, Trial
from icem_guard.evaluation.interventions import relabeller, rescorer
from icem_guard.evaluation.labels import given_labels
from icem_guard.logic.decider import Decider
from icem_guard.nn.embeddings import embed
from icem_guard.nn.heads.base import Head
from icem_guard.training.scoring import with_record


def icem(name: str, kind: type[Head], trial: Trial, seed: int) -> dict[str, Outcome]:
    corpus, reading, validating = trial.corpus, trial.reading, trial.validating
    parts = kind.fit(trial.parts, trial.rows, seed, lambda *_: None)
    if layer := parts.group("concepts"):
        reading = reading._replace(embeddings=embed(layer, reading.embeddings))
    truth = corpus.labels[validating], corpus.examples.concepts[validating]
    parts = with_record(parts, kind(parts), reading.select(validating), *truth)
    decider, reading = Decider(parts, kind(parts)), reading.select(trial.tested)
    predictions = decider.decide(reading)
    outcome = Outcome(
        parts.manifest.scores["accuracy"],
        given_labels(corpus.task, predictions),
        reading.scores,
        relabeller(corpus.task, decider, reading),
        rescorer(decider, reading),
        predictions,
        parts.manifest.book,
        reading.on_topic,
    )
    return {name: outcome}
