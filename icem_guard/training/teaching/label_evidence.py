"""Where a concept supports a label, a row's label is evidence about the concept."""

import numpy as np

from icem_guard.compute.arrays import Array, logit, sigmoid
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import Task

# In log-odds. An annotator is wrong far more often than its surest scores admit.
_TRUST = 2.5
_STEPS = 20
_FOUND_ENOUGH = 0.25
_RARE_ELSEWHERE = 0.15


def with_label_evidence(task: Task, scores: Array, labels: Array) -> Array:
    """`scores` is (text, concept), with NaN where there is none. A label of -1 is no evidence."""
    supported = [task.supported_label(name) for name in task.concepts]
    routes = [label for label in task.labels if label != task.none_of_these]
    # In a router, a label means that its one concept is true.
    is_router = len(task.labels) > 2 and all(supported.count(label) == 1 for label in routes)
    revised = scores.copy()
    for column, label in enumerate(supported):
        scored = ~np.isnan(scores[:, column]) & (labels >= 0)
        if label is None or not scored.any():
            continue
        own = scored & (labels == task.labels.index(label))
        for rows in (own, scored & ~own):
            revised[rows, column] = _given_their_share(scores[rows, column], scores[scored, column].mean())
        if is_router and own.any() and (scores[own, column] > TRUE_ABOVE).mean() >= _FOUND_ENOUGH:
            # That settles rows which the annotator never read, too.
            unread = np.isnan(scores[:, column]) & (labels >= 0)
            if np.mean(revised[scored & ~own, column] if (scored & ~own).any() else 1) < _RARE_ELSEWHERE:
                revised[unread, column] = 0
            revised[labels == task.labels.index(label), column] = 1
    return revised


def _given_their_share(scores: Array, overall: float) -> Array:
    """Each score, given how common the concept is among these rows. That share is estimated by EM."""
    if not len(scores):
        return scores
    evidence, revised = np.clip(logit(scores), -_TRUST, _TRUST), scores
    for _ in range(_STEPS):
        revised = sigmoid(evidence + logit((revised.sum() + overall) / (len(scores) + 1)))
    return revised
