"""What setting concepts does to the labels: the paper's Figure 4, and the causal concept effect."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.evaluation.labels import given_labels
from icem_guard.evaluation.results import Correction
from icem_guard.logic.decider import Decider
from icem_guard.logic.readings import Reading
from icem_guard.logic.task import Task
from icem_guard.nn.heads.network import NetworkHead

# Gives the labels of these rows when their concepts are set so. NaN leaves a concept as it was found.
Relabel: TypeAlias = Callable[[Array, Array], Array]
# The same, but it gives every label's probability.
Rescore: TypeAlias = Callable[[Array, Array], Array]

PROBABILITIES = (0.0, 0.25, 0.5, 0.75, 1.0)


def relabeller(task: Task, decider: Decider, reading: Reading) -> Relabel:
    return lambda rows, settings: given_labels(
        task, decider.decide(reading.select(rows).with_concepts(settings))
    )


def rescorer(decider: Decider, reading: Reading) -> Rescore | None:
    """None where only rules decide, since a rule gives no score to the labels that it does not conclude."""
    if not isinstance(head := decider.head, NetworkHead) or not head.writes:
        return None
    return lambda rows, settings: head.label_chances(reading.select(rows).with_concepts(settings))


def corrected_labels(relabel: Relabel, given: Array, concepts: Array, wrong: Array) -> list[Array]:
    """The labels at each of `PROBABILITIES`. What is corrected at one is corrected at all higher ones."""
    draws, outcomes = np.random.default_rng(0).random(wrong.shape), []
    for probability in PROBABILITIES:
        corrected, labels = wrong & (draws < probability), given.copy()
        if len(rows := np.flatnonzero(corrected.any(axis=1))):
            labels[rows] = relabel(rows, np.where(corrected, concepts, np.nan)[rows])
        outcomes.append(labels)
    return outcomes


def correction_curve(truth: Array, outcomes: list[Array]) -> list[Correction]:
    return [
        Correction(probability=probability, accuracy=(labels == truth).mean())
        for probability, labels in zip(PROBABILITIES, outcomes, strict=True)
    ]


def causal_effects(task: Task, relabel: Relabel, rows: Array) -> dict[str, dict[str, float]]:
    """By concept and label: the label's share of texts with the concept true, less that with it false."""
    return score_effects(task, lambda *given: relabel(*given)[:, None] == np.arange(len(task.labels)), rows)


def score_effects(task: Task, rescore: Rescore | None, rows: Array) -> dict[str, dict[str, float]]:
    """By concept and label: the label's mean score with the concept true, less that with it false."""
    if rescore is None:
        return {}

    def means(column: int, value: float) -> Array:
        settings = np.full((len(rows), len(task.concepts)), np.nan)
        settings[:, column] = value
        return np.asarray(rescore(rows, settings).mean(axis=0))

    return {
        name: dict(zip(task.labels, (means(column, 1) - means(column, 0)).tolist(), strict=True))
        for column, name in enumerate(task.concepts)
    }
