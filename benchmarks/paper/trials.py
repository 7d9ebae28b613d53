"""What every method is given, how each network is trained, and what each method hands back."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from benchmarks.paper.corpora import TEST, VALIDATION, Corpus
from benchmarks.paper.embeddings import Embedded
from icem_guard.compute.arrays import Array
from icem_guard.evaluation.interventions import Relabel, Rescore
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import Rule
from icem_guard.nn.concepts import ConceptLayer
from icem_guard.nn.head_network import HeadNetwork
from icem_guard.training.features import FixedFeatures
from icem_guard.training.loop import Targets
from icem_guard.training.paper_heads import fit_head


@dataclass(frozen=True)
class Trial:
    corpus: Corpus
    embedded: Embedded
    # The concept values that a method may see, NaN elsewhere: people's labels, or an annotator's scores.
    concepts: Array
    used: Array  # a mask of the rows to train, validate and test on
    concepts_given: bool = False

    @cached_property
    def seen(self) -> Array:
        return np.asarray(self.used & (self.corpus.split != TEST))

    @cached_property
    def tested(self) -> Array:
        return np.asarray(self.used & (self.corpus.split == TEST))

    @cached_property
    def targets(self) -> Targets:
        labels, held_out = self.corpus.labels[self.seen], self.corpus.split[self.seen] == VALIDATION
        return Targets(labels, self.concepts[self.seen], held_out, self.concepts_given)

    @property
    def width(self) -> int:
        return self.embedded.width or self.embedded.vectors.shape[1]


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


def fit(trial: Trial, layer: ConceptLayer, head: HeadNetwork, seed: int) -> None:
    """Every method is trained as the package trains a head."""
    features = FixedFeatures(*trial.embedded.select(trial.seen), "cpu")
    fit_head(features, layer, head, trial.targets, None, seed, lambda *_: None)


def overridden(scores: Array, settings: Array) -> Array:
    return np.where(np.isnan(settings), scores, settings)
