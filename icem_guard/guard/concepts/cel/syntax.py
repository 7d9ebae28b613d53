"""An expression's syntax tree, from CEL's own parser and back to its evaluator.

A template is CEL in which a name in capitals stands for any expression, and `x` and `y` for bound names.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, TypeAlias

from cel_expr_python import cel

from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.cel import environment

# One key, which is its kind. Every macro has become a "loop".
Node: TypeAlias = dict[str, Any]

TOO_LARGE = "the expression is too long, or builds too much. Split it into several concepts."

# The library serialises a tree as cel/expr/syntax.proto says, and has no classes for it. These are that
# file's fields in the order of their numbers, less the ids and positions, which only errors need.
# A * marks one that is repeated.
_MESSAGES = {
    "Envelope": "type:string parsed:Parsed",
    "Parsed": "- root:Node",
    "Node": "- - constant:Constant name:Name field:Field call:Call list:List map:Map loop:Loop",
    "Constant": "null:int32 bool:bool int:int64 uint:uint64 double:double string:string bytes:bytes",
    "Name": "text:string",
    "Field": "of:Node text:string has:bool",
    "Call": "target:Node function:string args:*Node",
    "List": "items:*Node optional:*int32",
    "Map": "message:string entries:*Entry",
    "Entry": "- text:string key:Node value:Node optional:bool",
    "Loop": "item:string over:Node total:string start:Node condition:Node step:Node result:Node",
}
_KINDS = {"constant", "name", "field", "call", "list", "map", "loop"}


@cache
def _envelope() -> Any:
    # Protobuf is slow to import, and many guards have no expression.
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file, field = descriptor_pb2.FileDescriptorProto(name="syntax"), descriptor_pb2.FieldDescriptorProto
    for title, fields in _MESSAGES.items():
        own = file.message_type.add(name=title)
        for number, written in enumerate(fields.split(), 1):
            if written != "-":
                name, kind = written.replace("*", "").split(":")
                typed = {"type_name": kind} if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}
                label = field.LABEL_REPEATED if "*" in written else field.LABEL_OPTIONAL
                own.field.add(name=name, number=number, label=label, **typed)
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())["Envelope"]


def parse(source: str) -> Node:
    from google.protobuf import json_format, message

    serialised = environment(()).compile(source, disable_check=True).serialize()
    try:
        tree: Node = json_format.MessageToDict(_envelope().FromString(serialised).parsed.root)
    except message.DecodeError:  # Protobuf reads only to a depth of 100.
        raise ICEMError(TOO_LARGE) from None
    return tree


def compiled(tree: Node, within: cel.Env) -> cel.Expression:
    from google.protobuf import json_format

    fields = {"type": "type.googleapis.com/cel.expr.ParsedExpr", "parsed": {"root": tree}}
    try:
        return within.deserialize(json_format.ParseDict(fields, _envelope()()).SerializeToString())
    except json_format.ParseError:
        raise ICEMError(TOO_LARGE) from None


def name_of(node: Node) -> str:
    return str(node.get("name", {}).get("text", ""))


def string_of(node: Node) -> str | None:
    text: str | None = node.get("constant", {}).get("string")
    return text


def children(value: Any) -> Iterator[Node]:
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from [inner] if isinstance(inner, dict) and inner.keys() & _KINDS else children(inner)


def rewritten(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy, in which `change` has replaced each outermost part for which it gives something."""
    if (changed := change(value)) is not None:
        return changed
    if isinstance(value, dict):
        return {key: rewritten(inner, change) for key, inner in value.items()}
    return [rewritten(inner, change) for inner in value] if isinstance(value, list) else value


def matched(node: Any, *templates: str) -> dict[str, Any] | None:
    """What the holes stand for, in the first template that fits."""
    for template in templates:
        holes: dict[str, Any] = {}
        if _fits(_template(template), node, holes):
            return holes
    return None


def filled(template: str, holes: Mapping[str, Any]) -> Node:
    tree: Node = rewritten(_template(template), lambda part: holes.get(_hole(part)))
    return tree


_template = cache(parse)


def _hole(part: Any) -> str:
    if isinstance(part, dict) and name_of(part).isupper():
        return name_of(part)
    return part if part in ("x", "y") else ""


def _fits(pattern: Any, value: Any, holes: dict[str, Any]) -> bool:
    if hole := _hole(pattern):
        return bool(holes.setdefault(hole, value) == value)
    if isinstance(pattern, dict) and isinstance(value, dict) and pattern.keys() == value.keys():
        return all(_fits(pattern[key], value[key], holes) for key in pattern)
    if isinstance(pattern, list) and isinstance(value, list) and len(pattern) == len(value):
        return all(_fits(own, other, holes) for own, other in zip(pattern, value, strict=True))
    return bool(pattern == value)
