"""One concept on the data file: where it is true at its threshold, and how often that is right."""

import numpy as np

from icem_guard.evaluation.results import ThresholdPoint
from icem_guard.logic.readings import Reading
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.ui.state.results import Results


class ConceptMeasure:
    """From the scores as they were read, so it follows a threshold without waiting for any decision."""

    def __init__(self, results: Results, name: str) -> None:
        run, task = results.run, results.task
        column, readings = list(task.concepts).index(name), list(run.readings)
        self.scores = np.array(
            [row.scores[0, column] if isinstance(row, Reading) else np.nan for row in readings]
        )
        self.read = len(readings)
        threshold = run.model.policy.thresholds.get(name, TRUE_ABOVE)
        # Those nearest the threshold come first, since they are what moving it changes.
        self.true_rows: list[int] = [
            at for at in np.argsort(self.scores, kind="stable").tolist() if self.scores[at] > threshold
        ]
        truth = results.file_truth.concepts[:, column].copy()
        # With no column of its own, a concept is measured against the label that it points to.
        self.against = task.supported_label(name) if np.isnan(truth).all() else None
        if self.against is not None and any(labels := results.truths):
            truth = np.array([np.nan if label is None else label == self.against for label in labels])
        else:
            self.against = None
            for position in results.corrected:
                truth[position] = results.switched(position).get(name, truth[position])
        self.truth = truth = truth[: self.read]
        known = ~np.isnan(truth) & ~np.isnan(self.scores)
        self.known = int(known.sum())
        self.point = ThresholdPoint.of(truth[known] == 1, self.scores[known], threshold)
