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
from icem_guard.logic.results import Prediction, Span
from icem_guard.logic.rules import TRUE_ABOVE, chance_above
from icem_guard.logic.task import Task
from icem_guard.reading.annotators import Annotator, load_annotator
from icem_guard.reading.annotators.speaker import shown_to_annotator
from icem_guard.reading.annotators.thresholds import scaling_from_examples
from icem_guard.reading.evidence import find_evidence
from icem_guard.reading.reader import Encoded, Reader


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

    def with_evidence(
        self, texts: Sequence[str], found: Array, made: Sequence[Prediction], encoded: Encoded | None
    ) -> list[Prediction]:
        """Of each concept that is true, or true enough for its rule. `found` has the scores from `read`."""
        names, own = list(self._task.concepts), found.shape[1] - len(self._statements)
        lines = np.array([[_least_true(each, name) for name in names] for each in made])
        # The text must have made it true, and no person have made it false.
        wanted = np.minimum(found, [list(each.concepts.values()) for each in made]) > lines
        lines = np.where(wanted, chance_above(lines, 1 - self.thresholds), 1)
        evidence = self._reader.evidence(texts, lines[:, :own], encoded)
        for column in range(own, len(names)):
            ask = partial(self._ask, added=slice(column - own, column - own + 1))
            for spans, added in zip(evidence, find_evidence(texts, lines[:, [column]], ask), strict=True):
                spans |= {names[column]: added[0]} if added else {}
        return list(map(_with_spans, made, evidence))

    def _ask(self, texts: Sequence[str], added: slice) -> Array:
        assert self.annotator is not None
        shown = [shown_to_annotator(self._task.speaker, text) for text in texts]
        answers = self.annotator.score([(text, self._statements[added]) for text in shown])
        for answer in answers:
            if isinstance(answer, ICEMError):
                raise answer
        scaling = Scaling(scale=self._scaling.scale[added], shift=self._scaling.shift[added])
        return scaling.scores(logit(np.array(answers)))


def _least_true(prediction: Prediction, name: str) -> float:
    rule = prediction.rule
    return min(TRUE_ABOVE, rule.line(name)) if rule and rule.literals.get(name) else TRUE_ABOVE


def _with_spans(prediction: Prediction, evidence: dict[str, list[Span]]) -> Prediction:
    strongest = {name: spans[0] for name, spans in evidence.items()}
    more = {name: spans[1:] for name, spans in evidence.items() if spans[1:]}
    return prediction.model_copy(update={"evidence": strongest, "more_evidence": more})
