"""Which tool is called, and a test of one argument."""

from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Self

from pydantic import Field, model_validator

from icem_guard.guard.concepts.base import FALSE, Fact, StageConcept, Use, Value, unknown
from icem_guard.guard.conversation.history import Part
from icem_guard.guard.conversation.messages import Stage, is_among
from icem_guard.guard.conversation.scope import Scope
from icem_guard.guard.definition.fields import Choices, Exact, Mistake, ToolNames


class Tool(StageConcept):
    """The call is to one of these tools, and its argument passes the test."""

    tool: ToolNames = Field(description="A tool's name, or a list. * matches anything.")
    argument: Exact | None = Field(default=None, description="Its name. `payment.amount` reaches inside.")
    above: Decimal | None = None
    below: Decimal | None = None
    one_of: Choices = ()

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        if (self.argument is None) != (self.above is None and self.below is None and not self.one_of):
            raise Mistake("it needs both an `argument` and a test of it: above, below or one_of.")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise Mistake(f"no number is above {self.above} and below {self.below}. Make two concepts.")
        return self

    @property
    def stage(self) -> Stage:
        return "tool_call"

    def value_of(self, part: Part, use: Use, scope: Scope) -> Value:
        if part.call is None or not part.call.name:
            return unknown("its tool is not named")
        if not is_among(part.call.full_name, self.tool):
            return FALSE
        if self.argument is None:
            return Value(True, 1.0, [Fact(part.source.index, part.call.name)])
        found = argument_at(self.argument, part.call.arguments)
        if (passes := self._passes(found)) is None:
            fault = "is missing" if found is None else "is of the wrong type"
            return unknown(f"the argument '{self.argument}' {fault}")
        return Value(
            passes,
            float(passes),
            [Fact(part.source.index, f"{part.call.name}: {self.argument} = {{}}", str(found))],
        )

    def words(self, truth: bool) -> str:
        tests = {"above": self.above, "below": self.below, "one of": ", ".join(self.one_of) or None}
        clauses = [f"{' or '.join(self.tool)} {'has been' if self.ever else 'is'} called"]
        clauses += [f"{self.argument} is {test} {to}" for test, to in tests.items() if to is not None]
        return ("" if truth else "it is not so that ") + " and ".join(clauses)

    def _passes(self, value: object) -> bool | None:
        if not isinstance(value, str | int | float):
            return None
        if self.above is not None or self.below is not None:
            if (number := _as_number(value)) is None:
                return None
            if (self.above is not None and number <= self.above) or (
                self.below is not None and number >= self.below
            ):
                return False
        return not self.one_of or any(_same(value, choice) for choice in self.one_of)


def argument_at(name: str, arguments: object) -> object:
    """`payment.amount` and `passengers.0.name` lead into nested values."""
    if isinstance(arguments, Mapping) and name in arguments:
        return arguments[name]
    for key in name.split("."):
        if isinstance(arguments, list):
            arguments = {str(index): item for index, item in enumerate(arguments)}
        arguments = arguments.get(key) if isinstance(arguments, Mapping) else None
    return arguments


def _as_number(value: object) -> Decimal | None:
    """Models often write a number as a string."""
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _same(value: object, choice: str) -> bool:
    """A guard's file holds only strings, so the argument's type says how to compare."""
    if isinstance(value, bool):
        return choice.lower() == str(value).lower()
    if isinstance(value, str):
        return value == choice
    return _as_number(choice) is not None and _as_number(choice) == _as_number(value)
