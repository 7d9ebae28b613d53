"""Where a concept supports a label, a row's label is evidence about the concept."""

import numpy as np

from icem_guard.compute.arrays import Array, logit, sigmoid
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import Task

# The share of a route's rows in which the annotator must find its concept, and may find another route's.
_FOUND_ENOUGH, _RARE_ELSEWHERE = 0.25, 0.15


def is_router(task: Task) -> bool:
    """Whether each of several labels has one concept, so that the label means that the concept is true."""
    supported = [task.supported_label(name) for name in task.concepts]
    routes = [label for label in task.labels if label != task.none_of_these]
    return len(task.labels) > 2 and all(supported.count(label) == 1 for label in routes)


def with_label_evidence(task: Task, scores: Array, labels: Array) -> Array:
    """`scores` is (text, concept), with NaN where there is none. A label of -1 is no evidence."""
    revised = scores.copy()
    for column, label in enumerate(map(task.supported_label, task.concepts)):
        if label is not None:
            own = labels == task.labels.index(label)
            revised[:, column] = _revised(scores[:, column], own, (labels >= 0) & ~own, is_router(task))
    return revised


def _revised(scores: Array, own: Array, others: Array, routing: bool) -> Array:
    """Bayes' rule: the odds change by how much commoner the concept is under the row's label than overall."""
    revised, scored = scores.copy(), ~np.isnan(scores)
    if not (own & scored).any() or not (others & scored).any():
        return revised
    overall = scores[(own | others) & scored].mean()
    for rows in (own & scored, others & scored):
        share = (scores[rows].sum() + overall) / (rows.sum() + 1)
        revised[rows] = sigmoid(logit(scores[rows]) + logit(share) - logit(overall))
    if routing and (scores[own & scored] > TRUE_ABOVE).mean() >= _FOUND_ENOUGH:
        # That settles rows which the annotator never read, too.
        revised[own] = 1
        if (scores[others & scored] > TRUE_ABOVE).mean() < _RARE_ELSEWHERE:
            revised[others] = 0
    return revised
