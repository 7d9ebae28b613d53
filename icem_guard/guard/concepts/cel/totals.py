"""Counts and sums over `calls`, kept up as a conversation grows, so that no check goes through them all.

They only stand in for CEL's own answer. Wherever one is in doubt, the expression runs on every call.
"""

import json
import math
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from itertools import permutations, product
from typing import Any, NamedTuple, TypeAlias

from icem_guard.guard.concepts.cel.expressions import Expression, Expressions
from icem_guard.guard.concepts.cel.origins import Part
from icem_guard.guard.concepts.cel.program import Failure, Program
from icem_guard.guard.concepts.cel.syntax import Node, filled, matched, name_of, parse, rewritten
from icem_guard.guard.conversation.history import Step
from icem_guard.guard.conversation.scope import Scope

# A call and its place, as an expression sees them.
FieldsOf: TypeAlias = Callable[[int, Step], dict[str, Any]]
# What a total comes to, given the amount of each call that counts.
Outcome: TypeAlias = Callable[[Collection[float]], object]

MISSING: Any = object()
_TOTALS: dict[str, Outcome] = {
    "calls.filter(x, TEST).size()": len,
    "size(calls.filter(x, TEST))": len,
    "calls.filter(x, TEST).map(y, AMOUNT).sum()": math.fsum,
    "calls.map(y, AMOUNT).sum()": math.fsum,
    "calls.exists(x, TEST)": bool,
    "calls.exists_one(x, TEST)": lambda amounts: len(amounts) == 1,
}
_SIZES = ("calls.size()", "size(calls)")
_PICKS = ("calls.filter(x, TEST)", "calls.exists(x, TEST)", "calls.exists_one(x, TEST)")


class Counted(NamedTuple):
    """What one use of `calls` comes to, and the places of the calls that it picks out."""

    answer: object
    places: Sequence[int] = ()


class Total:
    """Of the calls that pass a test. They are grouped by the fields that it equates with other values."""

    def __init__(
        self, holes: dict[str, Any], outcome: Outcome, expressions: Expressions, fields_of: FieldsOf
    ) -> None:
        self._outcome, self._environment, self._fields_of = outcome, expressions.environment, fields_of
        holes = {"x": "c", "y": "c", "TEST": parse("true"), "AMOUNT": parse("1"), **holes}
        # The way to each such field in a call, and to the value that it must equal.
        self._equated: list[tuple[list[str], list[str]]] = []
        holes["TEST"] = self._less_equations(holes["TEST"], holes["x"], expressions.names)
        self._amounts = Program(filled("calls.filter(x, TEST).map(y, AMOUNT)", holes), self._environment)

    def _less_equations(self, test: Node, name: str, variables: Collection[str]) -> Node:
        """What is left to test of one call, once those are in `_equated`."""
        if both := matched(test, "A && B"):
            left = {hole: self._less_equations(side, name, variables) for hole, side in both.items()}
            return filled("A && B", left)
        sides = [_path(side) for side in (matched(test, "A == B") or {}).values()]
        for own, other in permutations(sides, 2):
            if own[0] == name and other[0] in variables and other[1:]:
                self._equated.append((own[1:], other))
                return parse("true")
        return test

    def entries(self, place: int, step: Step) -> Iterator[tuple[Hashable, float | None]]:
        """The call's group and its amount, if it counts. None is for what it does not settle by itself."""
        fields = self._fields_of(place, step)
        amounts = self._amounts.value(self._environment.Activation({"calls": [fields]}))
        for amount in [math.nan] if isinstance(amounts, Failure) else amounts:
            group = tuple(_key(fields, path) for path, _ in self._equated)
            yield (self, group), amount if type(amount) in (int, float) and abs(amount) < 1e300 else None

    def counted(self, scope: Scope, variables: Mapping[str, Any]) -> Counted | None:
        own = tuple(_key(variables, other) for _, other in self._equated)
        if None in own:
            return None
        history, count = scope.history, len(scope.steps)
        # A call that lacks one of the fields makes the test fail, unless another field rules it out.
        groups: list[Hashable] = [(self, each) for each in product(*((key, None) for key in own))]
        found = {group: history.totals.get(group, {}).copy() for group in groups}
        for place in range(len(history.steps), count):
            for group, amount in self.entries(place, scope.steps[place]):
                found.get(group, {})[place] = amount
        for amounts, place in product(found.values(), range(count, len(history.steps))):
            amounts.pop(place, None)
        counted: dict[int, Any] = found.pop((self, own))
        if any(found.values()) or None in counted.values():
            return None
        return Counted(self._outcome(counted.values()), list(counted))


class FromTheEnd(NamedTuple):
    """The call that is this far back. With 0, it is how many there are."""

    back: int
    fields_of: FieldsOf

    def counted(self, scope: Scope, variables: Mapping[str, Any]) -> Counted | None:
        if (place := len(scope.steps) - self.back) < 0:
            return None
        return Counted(self.fields_of(place, scope.steps[place]) if self.back else place)


class Totals:
    """Of one expression. In its `shortcut`, if it has one, `calls` is the list of their answers."""

    def __init__(self, expression: Expression, expressions: Expressions, fields_of: FieldsOf) -> None:
        self._expressions, self._fields_of = expressions, fields_of
        self._uses: list[Total | FromTheEnd] = []
        # A name that the expression binds may hide one of the guard's.
        self._needs_every_call = any(part.bound.keys() & expressions.names for part in expression.parts)
        tree, within = rewritten(expression.tree, self._answered), expressions.environment
        self._uses = [] if self._needs_every_call else self._uses
        self.shortcut = Program(tree, within) if self._uses else None
        self.tallies = [use.entries for use in self._uses if isinstance(use, Total)]
        nodes = [part.node for part in expression.parts]
        picks = filter(None, (matched(node, *_PICKS) for node in nodes))
        self._places = [Program(filled("calls.map(x, TEST, x.place)", holes), within) for holes in picks]
        self._answers = [
            Program(node, within) for node in nodes if matched(node, *_TOTALS, *_SIZES) is not None
        ]

    def kept(self, scope: Scope, variables: Mapping[str, Any]) -> list[Counted] | None:
        """None if any is in doubt."""
        counts = [use.counted(scope, variables) for use in self._uses]
        return None if None in counts else [counted for counted in counts if counted]

    def recounted(self, activation: Any) -> list[Counted]:
        """For evidence, from every call. A part that needs a name which only the whole binds has no value."""
        picked = (program.value(activation) for program in self._places)
        return [
            *(Counted(None, places) for places in picked if isinstance(places, list)),
            *(Counted(program.value(activation)) for program in self._answers),
        ]

    def _answered(self, node: Any) -> Node | None:
        if use := self._use(node):
            self._uses.append(use)
            return parse(f"calls[{len(self._uses) - 1}]")
        self._needs_every_call |= isinstance(node, dict) and name_of(node) == "calls"
        return None

    def _use(self, node: Any) -> Total | FromTheEnd | None:
        if matched(node, *_SIZES) is not None:
            return FromTheEnd(0, self._fields_of)
        match matched(node, *(f"calls[{size} - BACK]" for size in _SIZES)):
            case {"BACK": {"constant": {"int": back}}} if int(back) > 0:
                return FromTheEnd(int(back), self._fields_of)
        for template, outcome in _TOTALS.items():
            if (holes := matched(node, template)) and not _holds_another(node):
                return Total(holes, outcome, self._expressions, self._fields_of)
        return None


def _holds_another(total: Node) -> bool:
    return sum(name_of(part.path[0]) == "calls" for part in Part(total).walk()) > 1


def _path(node: Node) -> list[str]:
    """Of `a.b.c`. Anything else starts with an empty name."""
    field = node.get("field")
    return [*_path(field["of"]), field["text"]] if field and not field.get("has") else [name_of(node)]


def value_at(value: Any, path: Sequence[str]) -> Any:
    for name in path:
        value = value.get(name, MISSING) if isinstance(value, dict) else MISSING
    return value


def _key(fields: Mapping[str, Any], path: Sequence[str]) -> str | None:
    return None if (value := value_at(fields, path)) is MISSING else json.dumps(value, sort_keys=True)
