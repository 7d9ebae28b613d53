"""A concept is true, false or unknown in a scene."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar, NamedTuple

from icem_guard.guard.rulings import Evidence
from icem_guard.guard.scenes import Part, Scene, Stage

SUBJECTS: dict[Stage, str] = {
    "input": "the user's message",
    "tool_call": "the tool call",
    "tool_result": "the tool's result",
    "reply": "the reply",
}


class Value(NamedTuple):
    truth: bool | None  # None where it is unknown
    score: float = 0.0
    evidence: tuple[Evidence, ...] = ()
    why_unknown: str = ""


TRUE, FALSE = Value(True, 1.0), Value(False)


def unknown(why: str, *evidence: Evidence) -> Value:
    return Value(None, evidence=evidence, why_unknown=why)


class Concept(ABC):
    # A rule tests its cheapest concepts first. Facts cost nothing.
    cost: ClassVar[int] = 0

    @abstractmethod
    def value(self, scene: Scene, line: float) -> Value:
        """A score above `line` is true."""

    @abstractmethod
    def words(self, truth: bool) -> str:
        """As a clause, for a model or a person to read."""


@dataclass(eq=False, kw_only=True)
class StageConcept(Concept):
    """A concept of the latest part of a stage, or with `ever` of any so far."""

    stage: Stage
    ever: bool = False

    @abstractmethod
    def value_of(self, part: Part, line: float) -> Value: ...

    def value(self, scene: Scene, line: float) -> Value:
        if not self.ever:
            part = scene.meant(self.stage)
            return self.value_of(part, line) if part else FALSE
        at = scene.judged.message
        now = _any_of(self.value_of(part, line) for part in scene.so_far(self.stage, at))
        if now.truth:
            return now
        count, known = scene.messages.recall((self, line), at, FALSE)
        since = (part for part in scene.so_far(self.stage, count) if part.message < at)
        before = (
            known if known.truth else _any_of(chain((self.value_of(part, line) for part in since), [known]))
        )
        if before.truth is not None:  # What could not be read is tried again.
            scene.messages.note((self, line), at, before)
        return _any_of([now, before])


def _any_of(values: Iterable[Value]) -> Value:
    """The first that is true, and no later one is asked for. Failing that, the first that is unknown."""
    highest, unread = 0.0, None
    for value in values:
        if value.truth:
            return value
        if value.truth is None and unread is None:
            unread = value
        highest = max(highest, value.score)
    return unread or Value(False, highest)
