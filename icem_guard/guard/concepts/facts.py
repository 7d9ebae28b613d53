"""Concepts that are exact: which tool, its arguments, what has succeeded, and what the application says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fnmatch import fnmatchcase

from icem_guard.guard.concepts.base import FALSE, TRUE, Concept, StageConcept, Value, unknown
from icem_guard.guard.rulings import Evidence
from icem_guard.guard.scenes import Part, Scene
from icem_guard.logic.wording import spoken


def as_number(value: object) -> Decimal | None:
    """Models often write a number as a string."""
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


@dataclass(frozen=True)
class ArgumentTest:
    name: str
    above: Decimal | None = None
    below: Decimal | None = None
    one_of: Sequence[str] = ()

    def found_in(self, arguments: object) -> object:
        """`payment.amount` and `passengers.0.name` lead into nested values."""
        if isinstance(arguments, Mapping) and self.name in arguments:
            return arguments[self.name]
        for key in self.name.split("."):
            if isinstance(arguments, list):
                arguments = {str(index): item for index, item in enumerate(arguments)}
            arguments = arguments.get(key) if isinstance(arguments, Mapping) else None
        return arguments

    def passes(self, value: object) -> bool | None:
        if not isinstance(value, str | int | float | Decimal):
            return None
        if self.above is not None or self.below is not None:
            if (number := as_number(value)) is None:
                return None
            if self.above is not None and number <= self.above:
                return False
            if self.below is not None and number >= self.below:
                return False
        return not self.one_of or any(_same(value, choice) for choice in self.one_of)

    def __str__(self) -> str:
        tests = {"above": self.above, "below": self.below, "one of": ", ".join(self.one_of) or None}
        return " and ".join(f"{self.name} is {test} {to}" for test, to in tests.items() if to is not None)


def _same(value: object, choice: str) -> bool:
    """A guard's file holds only strings, so the argument's type says how to compare."""
    if isinstance(value, bool):
        return choice.lower() == str(value).lower()
    if isinstance(value, str):
        return value == choice
    return as_number(choice) is not None and as_number(choice) == as_number(value)


@dataclass(eq=False, kw_only=True)
class ToolFact(StageConcept):
    tools: Sequence[str]
    argument: ArgumentTest | None = None

    def value_of(self, part: Part, line: float) -> Value:
        if part.call is None or not part.call.name:
            return unknown("its tool is not named")
        if not _is_among(part.call.name, self.tools):
            return FALSE
        shown = part.call.name
        if self.argument:
            found = self.argument.found_in(part.call.arguments)
            passes = self.argument.passes(found)
            if passes is None:
                fault = "is missing" if found is None else "is of the wrong type"
                return unknown(f"the argument '{self.argument.name}' {fault}")
            if not passes:
                return FALSE
            shown += f": {self.argument.name} = {found}"
        return Value(True, 1.0, (Evidence(message=part.message, text=shown),))

    def words(self, truth: bool) -> str:
        tools = " or ".join(self.tools)
        words = f"{tools} {'has been' if self.ever else 'is'} called"
        words += f" and {self.argument}" if self.argument else ""
        return words if truth else f"it is not so that {words}"


@dataclass(eq=False)
class Succeeded(Concept):
    tools: Sequence[str]

    def value(self, scene: Scene, line: float) -> Value:
        return TRUE if any(_is_among(name, self.tools) for name in scene.succeeded) else FALSE

    def words(self, truth: bool) -> str:
        return f"{' or '.join(self.tools)} has {'' if truth else 'not '}succeeded"


@dataclass(eq=False)
class Given(Concept):
    """Whatever the application gives takes the place of this."""

    name: str

    def value(self, scene: Scene, line: float) -> Value:
        return unknown("the application did not give it")

    def words(self, truth: bool) -> str:
        return f'"{spoken(self.name)}" is {str(truth).lower()}'


def _is_among(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
