"""A policy: the rules that a model's owner pins and bans, with no retraining."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import field_validator

from icem_guard.errors import ICEMError
from icem_guard.logic.documents import Value, to_yaml
from icem_guard.logic.rules import Rule
from icem_guard.logic.task import Name, Task

POLICY_VERSION = 1


class Policy(Value):
    # Rules stay as typed until a task is at hand, since its names are matched before keywords.
    pin: tuple[str, ...] = ()
    ban: tuple[str, ...] = ()
    otherwise: Name | None = None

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
        return to_yaml({"version": POLICY_VERSION, **self.model_dump(mode="json", exclude_defaults=True)})

    @field_validator("pin", "ban", mode="before")
    @classmethod
    def _spell_rules(cls, rules: Any) -> Any:
        if isinstance(rules, str | Rule):
            rules = [rules]
        if not isinstance(rules, Sequence):
            return rules
        return [str(rule) if isinstance(rule, Rule) else rule for rule in rules]

    def _checked(self, task: Task) -> "Policy":
        pins = [Rule.parse(rule, task) for rule in self.pin]
        bans = [Rule.parse(rule, task) for rule in self.ban]
        for place, pin in enumerate(pins):
            if pin in bans:
                raise ICEMError(f'"{pin}" is both pinned and banned. Remove one of the two.')
            if not _can_escape(pin.literals, pins[:place]):
                raise ICEMError(
                    f'The pin "{pin}" can never fire: whenever it holds, so does an earlier pin. '
                    "Move it up, or remove it."
                )
        return Policy(
            pin=tuple(map(str, pins)),
            ban=tuple(map(str, bans)),
            otherwise=self.otherwise and task.match_label(self.otherwise, "in 'otherwise'"),
        )


PolicySource: TypeAlias = str | PathLike[str] | Mapping[str, Any] | Policy


def _can_escape(fixed: Mapping[str, bool], rules: Sequence[Rule]) -> bool:
    """Whether some text has the `fixed` concept values while none of the rules holds."""
    alive = [rule for rule in rules if all(fixed.get(name, v) == v for name, v in rule.literals.items())]
    if not alive:
        return True
    tightest = min(alive, key=lambda rule: len(rule.literals.keys() - fixed.keys()))
    return any(
        _can_escape({**fixed, name: not value}, alive)
        for name, value in tightest.literals.items()
        if name not in fixed
    )
