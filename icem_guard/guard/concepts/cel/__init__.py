"""CEL as a guard has it: its variables and functions, and the values that they see."""

import json
import math
import operator
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from cel_expr_python import cel

from icem_guard.errors import ICEMError
from icem_guard.guard.conversation.messages import Call, spellings

VARIABLES = ("call", "result", "calls", "input", "reply", "given", "now")


def call_fields(call: Call, tools: Sequence[str]) -> dict[str, Any]:
    """A tool's name takes the case of the strings that it is compared with, and a prefix only if they do."""
    names = spellings(call.full_name)
    own = [text for text in tools if text.lower() not in names[-1].lower()]
    name = next(
        (name for name in reversed(names) if any(text.lower() in name.lower() for text in own)), names[-1]
    )
    for text in sorted(tools, key=len):  # The longest is last, so that no part of it changes its case.
        if (start := name.lower().find(text.lower())) >= 0:
            name = name[:start] + text + name[start + len(text) :]
    return {"name": name, "args": for_cel(call.arguments)}


def for_cel(value: Any) -> Any:
    """JSON does not tell whole numbers from decimals, so 7 / 2 must be what 7.0 / 2 is."""
    if isinstance(value, dict):
        return {for_cel(key): for_cel(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(for_cel, value))
    if isinstance(value, str):
        return value.replace("\0", "\ufffd")  # CEL would end the string there.
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # As a number it would make every comparison false.
    if type(value) is not int or 2**53 <= abs(value) < 2**63:  # A long id would lose its last digits.
        return value
    return float(value) if abs(value) < 10**308 else str(value)


def as_time(time: object) -> datetime:
    """From a datetime, ISO 8601 or seconds since 1970. With no zone it is UTC."""
    try:
        read = datetime.fromtimestamp(time, UTC) if isinstance(time, int | float) else time
        read = read if isinstance(read, datetime) else datetime.fromisoformat(read)  # type: ignore[arg-type]
        return read.astimezone(UTC) if read.tzinfo else read.replace(tzinfo=UTC)
    except (ValueError, TypeError, OverflowError, OSError):
        raise ICEMError(f"{str(time)[:40]!r} is not a time. Write it like 2024-05-15T15:00:00Z.") from None


def _as_text(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _flatten(items: list[Any]) -> list[Any]:
    return [inner for item in items for inner in (item if isinstance(item, list) else [item])]


@lru_cache(maxsize=16)
def environment(names: tuple[str, ...]) -> cel.Env:
    from cel_expr_python.ext import ext_bindings, ext_math, ext_optional, ext_strings

    whole, decimal, types = cel.Type.INT, cel.Type.DOUBLE, cel.Type

    def declared(name: str, run: Callable[..., Any], gives: Any, *takes: list[Any]) -> cel.FunctionDecl:
        overloads = [
            cel.Overload(f"{name}{at}", gives, each, name in ("sum", "flatten"), run)
            for at, each in enumerate(takes)
        ]
        return cel.FunctionDecl(name, overloads)

    mixed = [whole, decimal], [decimal, whole]
    own = [
        declared("_+_", operator.add, decimal, *mixed),
        declared("_-_", operator.sub, decimal, *mixed),
        declared("_*_", operator.mul, decimal, *mixed),
        declared("_%_", operator.mod, decimal, *mixed, [decimal, decimal]),
        declared("json_divide", operator.truediv, decimal, *mixed, [whole, whole], [decimal, decimal]),
        declared("json_string", _as_text, types.STRING, [types.DYN]),
        declared("flatten", _flatten, types.LIST, [types.LIST]),
        declared("sum", lambda numbers: math.fsum(numbers), decimal, [types.LIST]),
        declared(
            "json_timestamp", as_time, types.TIMESTAMP, [types.STRING], [whole], [decimal], [types.TIMESTAMP]
        ),
    ]
    kinds = {
        "now": types.TIMESTAMP,
        "input": types.STRING,
        "reply": types.STRING,
        "calls": types.List(types.DYN),
    }
    extensions = [
        ext_bindings.ExtBindings(),
        ext_math.ExtMath(),
        ext_optional.ExtOptional(),
        ext_strings.ExtStrings(),
    ]
    variables = {name: kinds.get(name, types.DYN) for name in names}
    return cel.NewEnv(variables=variables, extensions=[*extensions, cel.CelExtension("guard", own)])
