"""Counts and sums over `calls`, kept up as a conversation grows, so that no check goes through them all.

They only stand in for CEL's own answer. Wherever one is in doubt, the expression runs on every call.
"""

import json
import math
from collections.abc import Callable, Hashable, Iterator
from itertools import product
from typing import Any, TypeAlias

import regex

from icem_guard.guard.concepts.cel import BRACKETS, STRING, Expression, Expressions, Failure
from icem_guard.guard.conversation.history import Step
from icem_guard.guard.conversation.scope import Scope

# A call and its place, as an expression sees them.
FieldsOf: TypeAlias = Callable[[int, Step], dict[str, Any]]

_TEST = r"(?=\(\s*\w+\s*,)(?P<test>(?&inside))"
_USE_OF_CALLS = regex.compile(
    rf"(?(DEFINE){BRACKETS})(?:{STRING})(*SKIP)(*F)|(?<![\w.])(?:"
    rf"size\(\s*calls\s*\.(?P<kind>filter){_TEST}\s*\)"
    rf"|calls\s*\.(?P<kind>filter){_TEST}\s*(?:\.size\(\)|\.map(?P<amount>(?&inside))\s*\.sum\(\))"
    rf"|calls\s*\.(?P<kind>exists|exists_one){_TEST}"
    r"|calls\[calls\.size\(\)\s*-\s*(?P<back>[1-9]\d*)\]|calls\.size\(\)|(?P<other>calls\b))",
    regex.DOTALL,
)
_OPERATOR = regex.compile(rf"(?:{STRING}|{BRACKETS})(*SKIP)(*F)|&&|\|\||(?<!\.)\?", regex.DOTALL)
_EQUAL_PATHS = regex.compile(r"\s*(\w+(?:\.\w+)+)\s*==\s*(\w+(?:\.\w+)+)\s*")


class Total:
    """Of the calls that pass a test. They are grouped by the fields that it equates with other values."""

    def __init__(self, use: regex.Match[str], expressions: Expressions, fields_of: FieldsOf) -> None:
        self._expressions, self._fields_of = expressions, fields_of
        name, _, test = use["test"][1:-1].lstrip().partition(",")
        self._paths: list[tuple[list[str], Expression]] = []
        own, rest = f"{name.strip()}.", ["true"]
        is_conjunction = all(found[0] == "&&" for found in _OPERATOR.finditer(test))
        for part in _OPERATOR.split(test)[::2] if is_conjunction else [test]:
            sides = equal.groups() if (equal := _EQUAL_PATHS.fullmatch(part)) else ("", "")
            path, other = sides if sides[0].startswith(own) else sides[::-1]
            if path.startswith(own) and other.partition(".")[0] in expressions.names:
                self._paths.append((path.split(".")[1:], expressions.part(other)))
            else:
                rest.append(f"({part}\n)")
        amount = use["amount"] or "(c, 1)"
        self._amounts = expressions.part(f"calls.filter({name}, {' && '.join(rest)}).map{amount}")

    def entries(self, place: int, step: Step) -> Iterator[tuple[Hashable, float | None]]:
        """The call's group and its amount, if it counts. None is for what it does not settle by itself."""
        fields = self._fields_of(place, step)
        amounts = self._amounts.value(self._expressions.environment.Activation({"calls": [fields]}))
        for amount in [math.nan] if isinstance(amounts, Failure) else amounts:
            group = tuple(_key(fields, path) for path, _ in self._paths)
            yield (self, group), amount if type(amount) in (int, float) and abs(amount) < 1e300 else None

    def counted(self, scope: Scope, activation: Any) -> dict[int, float] | None:
        """The amounts of the earlier calls that count, by their places. None if that is in doubt."""
        wanted = [other.value(activation) for _, other in self._paths]
        if any(isinstance(value, Failure) for value in wanted):
            return None
        history, count, own = scope.history, len(scope.steps), tuple(_key(value, []) for value in wanted)
        # A call that lacks one of the fields makes the test fail, unless another field rules it out.
        groups: list[Hashable] = [(self, each) for each in product(*((key, None) for key in own))]
        found = {group: history.totals.get(group, {}).copy() for group in groups}
        for place in range(len(history.steps), count):
            for group, amount in self.entries(place, scope.steps[place]):
                found.get(group, {})[place] = amount
        for amounts, place in product(found.values(), range(count, len(history.steps))):
            amounts.pop(place, None)
        counted: dict[int, Any] = found.pop((self, own))
        return None if any(found.values()) or None in counted.values() else counted


class Shortcut:
    """An expression in which each use of `calls` is an item of a list of answers, given under that name."""

    def __init__(self, source: str, expressions: Expressions, fields_of: FieldsOf) -> None:
        uses, self._fields_of = list(_USE_OF_CALLS.finditer(source)), fields_of
        self._uses = [(use, Total(use, expressions, fields_of) if use["kind"] else None) for use in uses]
        self.totals = [total for _, total in self._uses if total]
        items = iter(range(len(uses)))
        self.expression = expressions.part(_USE_OF_CALLS.sub(lambda _: f"calls[{next(items)}]", source))

    @staticmethod
    def fits(source: str, expressions: Expressions) -> bool:
        """No total may hold another, and no name that the expression binds may hide one of the guard's."""
        uses = list(_USE_OF_CALLS.finditer(source))
        is_nested = any(_USE_OF_CALLS.search(f"{use['test']}{use['amount']}") for use in uses)
        hides = set(regex.findall(r"\(\s*(\w+)\s*,", source)) & set(expressions.names)
        return bool(uses) and not (is_nested or hides or any(use["other"] for use in uses))

    def answers(self, scope: Scope, activation: Any) -> list[tuple[object, list[int]]] | None:
        """Each with the places of the calls that it counted. None if any is in doubt."""
        answers: list[tuple[object, list[int]]] = []
        for use, total in self._uses:
            if total is None:
                if (place := len(scope.steps) - int(use["back"] or 0)) < 0:
                    return None
                answers.append((self._fields_of(place, scope.steps[place]) if use["back"] else place, []))
            elif (counted := total.counted(scope, activation)) is None:
                return None
            else:
                number = math.fsum(counted.values()) if use["amount"] else len(counted)
                by_kind = {"filter": number, "exists": number > 0, "exists_one": number == 1}
                answers.append((by_kind[use["kind"]], list(counted)))
        return answers


def _key(value: Any, path: list[str]) -> str | None:
    for name in path:
        if not isinstance(value, dict) or name not in value:
            return None
        value = value[name]
    return json.dumps(value, sort_keys=True)
