"""With no training, a concept's examples set how much of an annotator's score makes it true."""

import logging

import numpy as np

from icem_guard.compute.arrays import Array, logit
from icem_guard.errors import ICEMError
from icem_guard.logic.calibration import Scaling
from icem_guard.logic.task import Concept, Task
from icem_guard.reading.annotators import Annotator
from icem_guard.reading.annotators.speaker import shown_to_annotator

logger = logging.getLogger(__name__)

# In log-odds: the room left beside an example, and the furthest that examples may move the line.
_ROOM = 1.0
_FURTHEST = 6.0


def scaling_from_examples(annotator: Annotator, task: Task) -> Scaling:
    lines = []
    for name, concept in task.concepts.items():
        true, false = _logits(annotator, concept, task.speaker)
        lines.append(line := _line(true, false))
        if wrong := _mistakes(true, false, line):
            logger.warning(
                "No threshold gets %d of the examples of '%s' right. Reword its statement, or train a model.",
                *(wrong, name),
            )
    return Scaling(scale=[1.0] * len(lines), shift=[0.0 - line for line in lines])


def _logits(annotator: Annotator, concept: Concept, speaker: str | None) -> tuple[Array, Array]:
    texts = [shown_to_annotator(speaker, text) for text in (*concept.examples, *concept.counterexamples)]
    answers = annotator.score([(text, [concept.statement]) for text in texts]) if texts else []
    for answer in answers:
        if isinstance(answer, ICEMError):
            raise answer
    logits = logit(np.array(answers)).ravel()
    return logits[: len(concept.examples)], logits[len(concept.examples) :]


def _line(true: Array, false: Array) -> float:
    """Of the lines that get the most examples right, the one nearest to the annotator's own."""
    marks = np.sort(np.concatenate([[-np.inf], true, false, [np.inf]]))
    room = np.minimum(np.diff(marks) / 2, _ROOM)
    lines = np.clip(np.clip(0.0, marks[:-1] + room, marks[1:] - room), -_FURTHEST, _FURTHEST)
    return float(min(lines, key=lambda line: (_mistakes(true, false, line), abs(line))))


def _mistakes(true: Array, false: Array, line: float) -> int:
    return int((true <= line).sum() + (false > line).sum())
