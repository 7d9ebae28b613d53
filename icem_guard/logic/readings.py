"""The seam between reading and deciding: a reader makes a Reading, and a decider sees nothing else."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.errors import ICEMError
from icem_guard.logic.task import Task


class Reading(NamedTuple):
    scores: Array  # (text, concept), calibrated
    on_topic: Array  # (text,)
    # (text, concept, embedding), where the head is a network. Else of width 0.
    embeddings: Array
    legible: Array  # (text,), the share of its sentences that the model could read
    # (text,), the index of the label that a black box on the same encoder gives, or -1. It decides nothing.
    black_box: Array

    @classmethod
    def of(cls, scores: Array, **fields: Array) -> "Reading":
        """Unless `fields` say otherwise, the texts are on topic and legible, and only scores are known."""
        texts = len(scores)
        plain = cls(scores, np.ones(texts, bool), np.zeros((texts, 0)), np.ones(texts), np.full(texts, -1))
        return plain._replace(**fields)

    @classmethod
    def joined(cls, readings: Sequence["Reading"]) -> "Reading":
        return cls(*map(np.concatenate, zip(*readings, strict=True)))

    def select(self, rows: Array | list[int]) -> "Reading":
        return Reading(*(field[rows] for field in self))

    def with_concepts(self, settings: Array) -> "Reading":
        """`settings` has a score for each concept, or for each text and concept. NaN leaves one as found."""
        is_set = ~np.isnan(settings)
        # A person who sets a concept has read the text, and has said that it is about the task.
        vouched = is_set.any(axis=-1)
        return self._replace(
            scores=np.where(is_set, settings, self.scores),
            on_topic=self.on_topic | vouched,
            legible=np.where(vouched, 1.0, self.legible),
        )


def concept_settings(task: Task, concepts: Mapping[str, float] | None) -> Array:
    """What a person typed, as `Reading.with_concepts` takes it."""
    if not isinstance(concepts, Mapping | None):
        raise ICEMError(f"'concepts' must map names to True or False, not be a {type(concepts).__name__}.")
    settings: dict[str, float] = {}
    for typed, value in (concepts or {}).items():
        name = task.match_concept(str(typed))
        if not isinstance(value, int | float | np.bool_ | np.number) or not 0 <= value <= 1:
            raise ICEMError(
                f"The concept '{name}' was set to {value!r}. Use True, False, or a score from 0 to 1."
            )
        if settings.setdefault(name, float(value)) != float(value):
            raise ICEMError(f"The concept '{name}' was set twice, to different values.")
    return np.array([settings.get(name, np.nan) for name in task.concepts])
