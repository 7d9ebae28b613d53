"""What a policy lays over any reader: concepts that are added in words, and thresholds."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from icem_guard.compute.arrays import Array, logit
from icem_guard.errors import ICEMError
from icem_guard.llms import names_chat_model
from icem_guard.logic.calibration import Scaling, shifted_scores
from icem_guard.logic.policy import Policy
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.task import Task
from icem_guard.reading.annotators import Annotator, load_annotator
from icem_guard.reading.annotators.speaker import spoken_by
from icem_guard.reading.annotators.thresholds import scaling_from_examples
from icem_guard.reading.cleaning import as_seen, visible
from icem_guard.reading.evidence import find_evidence
from icem_guard.reading.reader import Reader


def policy_annotator(policy: Policy, device: str) -> Annotator:
    """A file that is passed around must not be able to send its user's texts anywhere."""
    if policy.annotator and names_chat_model(policy.annotator):
        raise ICEMError(
            f"A policy may name only a local model as its annotator, and '{policy.annotator}' would send "
            "texts to a provider. Delete that line, and pass it as annotator= or --annotator."
        )
    return load_annotator(policy.annotator, device)


class Overlay:
    """`task` has the added concepts last. Only they need the `annotator`."""

    def __init__(self, reader: Reader, task: Task, policy: Policy, annotator: Annotator | None) -> None:
        self._reader, self._task, self.annotator = reader, task, annotator
        self._statements = [concept.statement for concept in policy.concepts.values()]
        self.thresholds = np.array([policy.thresholds.get(name, TRUE_ABOVE) for name in task.concepts])
        self._scaling = Scaling.identity(0)
        if annotator and policy.concepts:
            added = task.model_copy(update={"concepts": policy.concepts})
            self._scaling = scaling_from_examples(annotator, added)

    def read(self, texts: Sequence[str]) -> Reading:
        """As the policy's decider takes it."""
        return self.shifted(self.extended(texts, self._reader.read(texts)))

    def extended(self, texts: Sequence[str], reading: Reading) -> Reading:
        """From the reader's own reading, which no policy changes."""
        if not self._statements:
            return reading
        return reading._replace(scores=np.hstack([reading.scores, self._ask(texts, slice(None))]))

    def shifted(self, reading: Reading) -> Reading:
        return reading._replace(scores=shifted_scores(reading.scores, self.thresholds))

    def with_evidence(self, text: str, found: Array, prediction: Prediction) -> Prediction:
        """Adds evidence for what only the policy makes true. `found` is the text's scores from `read`."""
        evidence, first_added = dict(prediction.evidence or {}), len(found) - len(self._statements)
        for column, (name, score) in enumerate(prediction.concepts.items()):
            if name not in evidence and min(score, found[column]) > TRUE_ABOVE:
                seen = visible(text).excerpt
                spans = find_evidence(seen.text, {name: 0}, partial(self._column, column, first_added))
                evidence[name] = seen.source(*spans[name])
        in_order = {name: evidence[name] for name in prediction.concepts if name in evidence}
        return prediction.model_copy(update={"evidence": in_order})

    def _column(self, column: int, first_added: int, texts: Sequence[str]) -> Array:
        if column < first_added:
            scores = self._reader.read(texts).scores[:, [column]]
        else:
            scores = self._ask(texts, slice(column - first_added, column - first_added + 1))
        return shifted_scores(scores, self.thresholds[[column]])

    def _ask(self, texts: Sequence[str], added: slice) -> Array:
        assert self.annotator is not None
        shown = [spoken_by(self._task.speaker, as_seen(text)) for text in texts]
        answers = self.annotator.score([(text, self._statements[added]) for text in shown])
        for answer in answers:
            if isinstance(answer, ICEMError):
                raise answer
        scaling = Scaling(scale=self._scaling.scale[added], shift=self._scaling.shift[added])
        return scaling.scores(logit(np.array(answers)))
