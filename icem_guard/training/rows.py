"""Which rows training learns from, and which it keeps aside for an honest score."""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np

from icem_guard.errors import ICEMError
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import Task
from icem_guard.logic.texts import check_text
from icem_guard.tables.labelled import Examples
from icem_guard.training.scoring import FEWEST_SCORED_ROWS
from icem_guard.training.splits import label_indices, stratified_order

logger = logging.getLogger(__name__)

_ASIDE_SHARE, _MOST_ASIDE = 0.2, 1_000
_FEWEST_TO_SET_ASIDE = 50
# With a pool, every one of a few labelled rows is worth more to the teacher than to a score.
_FEWEST_BESIDE_A_POOL = 250
_FEWEST_TEXTS = 4
_SETTLED = 0.05


def check_labels(task: Task, data: Examples) -> None:
    counts = Counter(data.labels)
    if task.labels and not len(data):
        logger.warning("No row has a label, so no rule is learned, and only a policy's pins will decide.")
    for label in task.labels if len(data) else ():
        if not counts[label]:
            raise ICEMError(f"The label '{label}' has 0 training rows, and needs at least 1.")


def fresh_pool(pool: list[str], data: Examples, validation: Examples | None) -> list[str]:
    """Each text once, and none that is labelled or is for validation."""
    fresh = {_spelling(text): text for text in pool}
    for kind, taken in (("labelled", data.texts), ("validation", validation.texts if validation else [])):
        if repeats := sum(fresh.pop(_spelling(text), None) is not None for text in taken):
            logger.warning("The pool repeats %d %s rows, so they are left out of it.", repeats, kind)
    if (texts := len(fresh) + len(data)) < _FEWEST_TEXTS:
        raise ICEMError(f"Training needs at least {_FEWEST_TEXTS} different texts, and has {texts}.")
    return list(fresh.values())


def set_aside(task: Task, data: Examples, has_pool: bool, seed: int) -> tuple[Examples, Examples]:
    """The rows to learn from, and those for the score. Too few for a score, none is set aside."""
    aside = np.zeros(len(data), dtype=bool)
    if len(data) >= (_FEWEST_BESIDE_A_POOL if has_pool else _FEWEST_TO_SET_ASIDE):
        size = min(max(round(len(data) * _ASIDE_SHARE), FEWEST_SCORED_ROWS), _MOST_ASIDE)
        # The order opens with one row of each label, and then with those of the commonest.
        order = stratified_order(label_indices(task, data), seed)
        aside[order[len(task.labels) :][-size:]] = True
    return data.subset(~aside), data.subset(aside)


def with_task_examples(task: Task, data: Examples) -> Examples:
    """Each example or counterexample is a row in which only its own concept is known."""
    cells: dict[str, dict[int, bool]] = {}
    for column, (name, concept) in enumerate(task.concepts.items()):
        for text in (*concept.examples, *concept.counterexamples):
            cells.setdefault(check_text(text, f"An example of '{name}'"), {})[column] = (
                text in concept.examples
            )
    stated = Examples.unlabelled(list(cells), task)
    for row, values in enumerate(cells.values()):
        stated.concepts[row, list(values)] = list(values.values())
    return Examples.joined(data, stated)


def only_labels_teach(task: Task, data: Examples) -> bool:
    labelled = data.concepts[label_indices(task, data) >= 0]
    return bool(len(labelled) and np.isnan(labelled).all() and any(map(task.supported_label, task.concepts)))


def settled_by_labels(task: Task, data: Examples, taught: Examples) -> Examples:
    """Cells on which the annotator and the row's label leave no doubt count as labelled, and so tune it."""
    supporting = np.array([task.supported_label(name) is not None for name in task.concepts])
    sure = np.minimum(taught.concepts, 1 - taught.concepts) < _SETTLED
    settled = sure & supporting & (label_indices(task, data) >= 0)[:, None]
    return replace(data, concepts=np.where(settled, taught.concepts.round(), data.concepts))


def fully_annotated(examples: Examples) -> Examples:
    rows = np.flatnonzero(~np.isnan(examples.concepts).any(axis=1))
    if (
        Counter(examples.subset(rows).labels).keys() < set(examples.labels) - {None}
        or len(rows) < _FEWEST_TEXTS
    ):
        raise ICEMError("Too few rows were annotated to train and validate on. Raise --max-annotate.")
    if len(rows) < len(examples):
        logger.warning(
            "Self-supervised training uses only the %d annotated rows, of %d.", len(rows), len(examples)
        )
    return examples.subset(rows)


def warn_of_concepts_never_true(task: Task, examples: Examples) -> None:
    ever = np.asarray((examples.concepts > TRUE_ABOVE).any(axis=0))
    if never := [name for name, true in zip(task.concepts, ever, strict=True) if not true]:
        logger.warning(
            "No row is a true example of %s, so the model will not find it. Add `examples` to the task.",
            ", ".join(never),
        )


def _spelling(text: str) -> str:
    return " ".join(text.casefold().split())
