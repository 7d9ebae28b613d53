"""What is wrong with an expression, said when its guard is loaded."""

import json
import re
from collections.abc import Iterator, Sequence

from cel_expr_python import cel

from icem_guard.guard.concepts.cel import environment
from icem_guard.guard.concepts.cel.origins import BINDING, ITEM, LIST_OF, MAPS, Part
from icem_guard.guard.concepts.cel.program import Failure, Program
from icem_guard.guard.concepts.cel.syntax import TOO_LARGE, filled, matched, name_of, parse, string_of
from icem_guard.logic.names import suggestion

_LONGEST = 4_000
# Each `map` or `cel.bind` can multiply a value's size, so a chain of them could fill the memory.
_MOST_GROWTH = 10_000
_FUNCTIONS = "size has all exists exists_one map filter sum flatten contains startsWith endsWith matches "
_FUNCTIONS += "lowerAscii upperAscii split trim timestamp duration int double string"
_FIELDS = {("call",): ("name", "args"), ("calls", ITEM): ("name", "args", "status", "result")}
_STATUSES = ("ok", "failed", "pending")
_PROBLEM = re.compile(r"ERROR: <input>:[-\d]+:[-\d]+: (.*)")


def first_mistake(source: str, names: tuple[str, ...]) -> str | None:
    if len(source) > _LONGEST:
        return TOO_LARGE
    if problem := next(_bad_types(source, names), None):
        return problem
    parts = list(Part(parse(source)).walk())
    if _growth(parts) > _MOST_GROWTH:
        return TOO_LARGE
    checks = _bad_constant, _bad_field, _bad_status
    return next((problem for part in parts for check in checks for problem in check(part)), None)


def _bad_types(source: str, names: tuple[str, ...]) -> Iterator[str]:
    try:
        kind = environment(names).compile(source).return_type()
    except RuntimeError as error:
        yield from _reworded(str(error), names)
    else:
        if kind not in (cel.Type.BOOL, cel.Type.DYN):
            yield f"the expression gives a {kind.name().lower()}. Compare it, so that it is true or false."


def _reworded(message: str, names: Sequence[str]) -> Iterator[str]:
    for problem in _PROBLEM.findall(message) or [message]:
        if undeclared := re.match(r"undeclared reference to '([^'.]+)", problem):
            advice = suggestion(undeclared[1], [*names, *_FUNCTIONS.split()])
            mend = advice if "?" in advice else f"It can use {', '.join(names)}. Text needs quotation marks."
            yield f"the expression has the unknown name '{undeclared[1]}'. {mend}"
        elif types := re.match(r"found no matching overload for '(.*)' applied to '(.*)'", problem):
            if not {"int", "double"} <= set(re.findall(r"\w+", types[2])):
                yield f"{types[1].strip('_@')} cannot be done on {types[2]}. Convert one of them."
        elif "recursion limit" in problem:
            yield TOO_LARGE
        else:
            mend = "Write == to compare, && for and, || for or, ! for not, and straight quotation marks."
            yield f"the expression is not CEL: {problem.removeprefix('Syntax error: ')}. {mend}"


def _bad_constant(part: Part) -> Iterator[str]:
    holes = matched(part.node, "duration(TEXT)", "timestamp(TEXT)", "ANY.matches(TEXT)")
    if holes and (text := string_of(holes["TEXT"])) is not None:
        alone = filled("''.matches(TEXT)", holes) if "ANY" in holes else part.node
        if isinstance(Program(alone, environment(())).value(environment(()).Activation({})), Failure):
            forms = 'Write a duration like "36h", a time like "2024-05-15T15:00:00Z", a pattern in RE2.'
            yield f"{part.node['call']['function']}({json.dumps(text)}) cannot be read. {forms}"


def _bad_field(part: Part) -> Iterator[str]:
    origin, name = part.origin, name_of(part.path[0]) or "c"
    for start, fields in _FIELDS.items():
        for field in origin[len(start) :][:1] if origin[: len(start)] == start else ():
            if field not in (*fields, ITEM, LIST_OF):
                meant = "args" if field.startswith(("arg", "param", "input")) else f"args.{field}"
                yield f"a call has {', '.join(fields)}. Did you mean '{name}.{meant}'?"


def _bad_status(part: Part) -> Iterator[str]:
    sides = part.inner if matched(part.node, "A == B", "A != B") else []
    if any(side.origin == ("calls", ITEM, "status") for side in sides):
        for status in {string_of(side.node) for side in sides} - {*_STATUSES, None}:
            yield f"a call's status is never '{status}'. It is one of: {', '.join(_STATUSES)}."


def _growth(parts: Sequence[Part]) -> int:
    """A bound on how many copies of a value the expression can make."""
    growth = 1
    for part in parts:
        if part.node.get("call", {}).get("function") in ("replace", "join"):
            growth *= 100
        elif holes := matched(part.node, *MAPS, BINDING):
            # A use that takes one field is smaller than the value.
            growth *= max(1, sum(name_of(each.node) == holes["x"] for each in Part(holes["BODY"]).walk()))
    return growth
