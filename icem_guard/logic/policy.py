"""A policy: what a model's owner changes about its decisions, with no retraining."""

import math
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import Field, field_validator

from icem_guard.errors import ICEMError
from icem_guard.logic.documents import Value, to_yaml
from icem_guard.logic.names import find_name
from icem_guard.logic.rules import Rule, can_escape
from icem_guard.logic.task import Concept, Name, Task, read_concept

POLICY_VERSION = 1
# Each pin is tested against all those before it.
MAX_PINS = 2_000


class Policy(Value):
    # Rules stay as typed until a task is at hand, since its names are matched before keywords.
    pin: tuple[str, ...] = ()
    ban: tuple[str, ...] = ()
    otherwise: Name | None = None
    # A concept is true above its threshold, and not above one half.
    thresholds: dict[Name, float] = Field(default_factory=dict)
    min_confidence: float | None = None
    # Added to the task's own, and read by an annotator.
    concepts: dict[Name, Concept] = Field(default_factory=dict)
    # The local model that reads them, unless the caller gives another or the model has its own.
    annotator: str | None = Field(default=None, min_length=1)

    @classmethod
    def load(cls, source: "PolicySource", task: Task) -> "Policy":
        """Read a file or a mapping, check it against the task, and give it the task's spelling."""
        if isinstance(source, Policy):
            return source._checked(task)
        if isinstance(source, Mapping):
            fields = dict(source)
            if str(fields.get("version")) == str(POLICY_VERSION):
                del fields["version"]
            return cls(**fields)._checked(task)
        if not isinstance(source, str | PathLike):
            raise ICEMError(f"A policy is a file's path, a dict or a Policy, not {type(source).__name__}.")
        policy = cls._from_file(Path(source), POLICY_VERSION)
        try:
            return policy._checked(task)
        except ICEMError as error:
            raise ICEMError(f"{source}: {error}") from None

    def to_yaml(self) -> str:
        fields = self.model_dump(mode="json", exclude_defaults=True)
        for name, concept in fields.get("concepts", {}).items():
            fields["concepts"][name] = concept if len(concept) > 1 else concept["statement"]
        return to_yaml({"version": POLICY_VERSION, **fields})

    def extend(self, task: Task) -> Task:
        """The task, with the added concepts after its own."""
        for name in self.concepts:
            if taken := find_name(name, task.concepts):
                raise ICEMError(
                    f"The policy adds the concept '{name}', but the task already has '{taken}'. Rename it."
                )
        return Task(**{**dict(task), "concepts": task.concepts | self.concepts}) if self.concepts else task

    def __hash__(self) -> int:
        return hash((self.pin, self.ban, self.otherwise))

    @field_validator("thresholds", mode="before")
    @classmethod
    def _read_thresholds(cls, thresholds: Any) -> Any:
        if not isinstance(thresholds, Mapping):
            return thresholds
        for name, typed in thresholds.items():
            if not 0 < _number(typed) < 1:
                raise ICEMError(f"The threshold of '{name}' is '{typed}'. Use a number above 0 and below 1.")
        return thresholds

    @field_validator("min_confidence", mode="before")
    @classmethod
    def _read_min_confidence(cls, typed: Any) -> Any:
        if typed is not None and not 0 <= _number(typed) <= 1:
            raise ICEMError(f"'min_confidence' is '{typed}'. Use a number from 0 to 1, such as 0.7.")
        return typed

    @field_validator("concepts", mode="before")
    @classmethod
    def _read_concepts(cls, concepts: Any) -> Any:
        if not isinstance(concepts, Mapping):
            return concepts
        return {name: read_concept(name, concept) for name, concept in concepts.items()}

    @field_validator("pin", "ban", mode="before")
    @classmethod
    def _spell_rules(cls, rules: Any) -> Any:
        if isinstance(rules, str | Rule):
            rules = [rules]
        if not isinstance(rules, Sequence):
            return rules
        return [str(rule) if isinstance(rule, Rule) else rule for rule in rules]

    def _checked(self, task: Task) -> "Policy":
        # The task of a model under this very policy has the added concepts already.
        missing = {name: added for name, added in self.concepts.items() if task.concepts.get(name) != added}
        task = Policy(concepts=missing).extend(task)
        if self.min_confidence is not None and not task.labels:
            raise ICEMError("'min_confidence' is about labels, and the task has none. Use 'thresholds'.")
        thresholds: dict[str, float] = {}
        for typed, threshold in self.thresholds.items():
            if (name := task.match_concept(typed, "in 'thresholds'")) in thresholds:
                raise ICEMError(f"The concept '{name}' has two thresholds. Remove one.")
            thresholds[name] = threshold
        if len(self.pin) > MAX_PINS:
            raise ICEMError(f"The policy has {len(self.pin):,} pins, and the limit is {MAX_PINS:,}.")
        pins = [Rule.parse(rule, task) for rule in self.pin]
        bans = [Rule.parse(rule, task) for rule in self.ban]
        banned = set(bans)
        for place, pin in enumerate(pins):
            if pin in banned:
                raise ICEMError(f'"{pin}" is both pinned and banned. Remove one of the two.')
            if not can_escape(pin, pins[:place]):
                raise ICEMError(
                    f'The pin "{pin}" can never fire: whenever it holds, so does an earlier pin. '
                    "Move it up, or remove it."
                )
        return Policy(
            pin=tuple(map(str, pins)),
            ban=tuple(map(str, bans)),
            otherwise=self.otherwise and task.match_label(self.otherwise, "in 'otherwise'"),
            thresholds={name: thresholds[name] for name in task.concepts if name in thresholds},
            min_confidence=self.min_confidence,
            concepts=self.concepts,
            annotator=self.annotator,
        )


PolicySource: TypeAlias = str | PathLike[str] | Mapping[str, Any] | Policy


def _number(typed: Any) -> float:
    try:
        return math.nan if isinstance(typed, bool) else float(typed)
    except (TypeError, ValueError):
        return math.nan
