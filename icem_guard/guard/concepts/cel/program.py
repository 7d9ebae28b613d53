"""Runs a syntax tree, with the meanings that suit JSON."""

from typing import Any, NamedTuple

from cel_expr_python import cel

from icem_guard.guard.concepts.cel.origins import Part
from icem_guard.guard.concepts.cel.syntax import Node, compiled, filled, rewritten

# CEL's own cannot be replaced under their names. Its division rounds down, and divides decimals by zero.
_OURS = {"_/_": "json_divide", "timestamp": "json_timestamp", "string": "json_string"}
# Values of two types are merely unequal to CEL, but "5" == 5 must be unknown. These fail on another type.
_AS_TYPE = {
    "bool": "VALUE ? true : false",
    "string": "VALUE + ''",
    **dict.fromkeys(("int", "uint", "double"), "VALUE + 0"),
}


class Failure(NamedTuple):
    """CEL's own words for why an expression has no value."""

    message: str


class Program:
    def __init__(self, tree: Node, within: cel.Env) -> None:
        # Unchecked, since the checker keeps whole and decimal numbers apart.
        self._compiled = compiled(rewritten(tree, _adapted), within)

    def value(self, activation: cel.Activation) -> Any:
        try:
            value = self._compiled.eval(activation)
        except RuntimeError as error:  # It has run out of iterations.
            return Failure(str(error))
        return Failure(value.value()) if value.type() == cel.Type.ERROR else value.plain_value()


def _adapted(node: Any) -> Node | None:
    match node:
        case {"call": {"function": function, "args": args} as call} if function in _OURS:
            return {"call": call | {"function": _OURS[function], "args": rewritten(args, _adapted)}}
        case {"call": {"function": "_==_" | "_!=_", "args": args} as call}:
            one, other = rewritten(args, _adapted)
            return {"call": call | {"args": [_typed_as(one, [other]), _typed_as(other, [one])]}}
        case {"call": {"function": "@in", "args": args} as call}:
            one, among = rewritten(args, _adapted)
            return {"call": call | {"args": [_typed_as(one, among.get("list", {}).get("items", [])), among]}}
    return None


def _typed_as(side: Node, others: list[Node]) -> Node:
    """Where it is compared with constants, and they are of one type."""
    templates = {_AS_TYPE.get(next(iter(other.get("constant", ())), "")) for other in others}
    template = templates.pop() if len(templates) == 1 else None
    is_looked_up = "field" in side or side.get("call", {}).get("function") == "_[_]"
    # A call's result may be of any type.
    if template and is_looked_up and Part(side).path[1][-1:] != ("result",):
        return filled(template, {"VALUE": side})
    return side
