"""Expressions in CEL: compiling them, and the values that they see."""

import json
import math
import operator
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import regex
from cel_expr_python import cel

from icem_guard.errors import ICEMError
from icem_guard.guard.conversation.history import Tally
from icem_guard.guard.conversation.messages import Call, spellings
from icem_guard.logic.names import suggestion

VARIABLES = ("call", "result", "calls", "input", "reply", "given", "now")
# Each `map` or `cel.bind` can multiply a value's size, so a chain of them could fill the memory.
_MOST_GROWTH = 10_000
_LONGEST = 4_000

STRING = r'''[rRbB]{0,2}(?:""".*?"""|\'\'\'.*?\'\'\'|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|//[^\n]*'''
BRACKETS = rf"(?P<inside>\((?:{STRING}|(?&inside)|[^()])*+\)|\[(?:{STRING}|(?&inside)|[^\[\]])*+\])"
# A name, with its fields, and then with all that is done to it.
_CHAIN = regex.compile(
    rf"(?P<string>{STRING})|(?<![\w.?])(?P<path>(?P<root>[A-Za-z_]\w*+)(?:\.\??\w++(?!\())*+)"
    rf"(?=(?P<rest>(?:\s*\.\??\w++|{BRACKETS})*+))",
    regex.DOTALL,
)
_TO_ADAPT = regex.compile(
    rf"(?:{STRING})(*SKIP)(*F)|(?P<divides>/)|(?<![\w.])(?P<function>timestamp|string)(?=\()"
    r"""|(?<![\w.?])[A-Za-z_]\w*+(?:\.\w++)++(?<!\.result|\.name)(?=\s*[=!]=\s*(?P<to>-?\d|["']|true\b|false\b))""",
    regex.DOTALL,
)
_TEST_OF_A_NAME = regex.compile(rf"\.name\b(?:{STRING}|[^&|?])*+|(?:{STRING})\s*[=!]=\s*\w+\.name\b")
_CONSTANT = regex.compile(rf"(?:\b(?:duration|timestamp)|(?P<test>\.matches))\(\s*(?:{STRING})\s*\)")
_FIELDS = {"call": ("name", "args"), "calls": ("name", "args", "status", "result")}
_STATUSES = ("ok", "failed", "pending")
_PROBLEM = regex.compile(r"ERROR: <input>:[-\d]+:[-\d]+: (.*)")


class Chain(NamedTuple):
    root: str
    path: str
    whole: str


class Failure(NamedTuple):
    """CEL's own words for why an expression has no value."""

    message: str


class Expression:
    def __init__(self, environment: cel.Env, source: str) -> None:
        # Unchecked, since the checker keeps whole and decimal numbers apart.
        self._compiled = environment.compile(_TO_ADAPT.sub(_adapted, source), disable_check=True)
        found = [each for each in _CHAIN.finditer(source) if each["root"]]
        self.chains = [Chain(each["root"], each["path"], each[0] + each["rest"]) for each in found]
        # The strings that it compares a tool's name with.
        self.tools = tuple(text for test in _TEST_OF_A_NAME.findall(source) for text in _strings(test))
        fields = {
            chain.path.replace("?", "").partition(".")[2] for chain in self.chains if chain.root == "given"
        }
        self.given = {field.partition(".")[0] for field in fields if field} | set(
            _strings(source) if "" in fields else ()
        )

    def value(self, activation: cel.Activation) -> Any:
        try:
            value = self._compiled.eval(activation)
        except RuntimeError as error:  # It has run out of iterations.
            return Failure(str(error))
        return Failure(value.value()) if value.type() == cel.Type.ERROR else value.plain_value()


def _adapted(found: regex.Match[str]) -> str:
    """Where CEL's own meaning does not suit JSON."""
    if found["divides"]:
        # CEL's own rounds whole numbers down, and divides decimals by zero. This picks our overload.
        return "* b'' /"
    if found["function"]:
        return f"json_{found[0]}"  # CEL's cannot be replaced under their names.
    # Values of two types are merely unequal to CEL, but "5" == 5 must be unknown. These fail on another type.
    if found["to"] in ("true", "false"):
        return f"({found[0]} ? true : false)"
    return f"({found[0]} + '')" if found["to"] in "\"'" else f"({found[0]} + 0)"


def _strings(source: str) -> list[str]:
    return [each["string"].strip("\"'") for each in _CHAIN.finditer(source) if each["string"]]


def call_fields(call: Call, tools: Sequence[str]) -> dict[str, Any]:
    """A tool's name takes the case of the strings that it is compared with, and a prefix only if they do."""
    names = spellings(call.full_name)
    own = [text for text in tools if text.lower() not in names[-1].lower()]
    name = next(
        (name for name in reversed(names) if any(text.lower() in name.lower() for text in own)), names[-1]
    )
    for text in tools:
        if (start := name.lower().find(text.lower())) >= 0:
            name = name[:start] + text + name[start + len(text) :]
    return {"name": name, "args": for_cel(call.arguments)}


class Expressions:
    """Those of one guard."""

    def __init__(self, records: Collection[str]) -> None:
        self.names = [*VARIABLES, *records]
        # The words of them all, and the values that they take from `given`.
        self.words: set[str] = set()
        self.given: set[str] = set()
        self.tallies: list[Tally] = []
        self.part = cache(lambda source: Expression(self.environment, source))

    @cached_property
    def environment(self) -> cel.Env:
        return _environment(tuple(self.names))

    def compile(self, source: str) -> Expression:
        if len(source) > _LONGEST or _growth(source) > _MOST_GROWTH:
            raise ICEMError("the expression is too long, or builds too much. Split it into several concepts.")
        try:
            kind = self.environment.compile(source).return_type()
        except RuntimeError as error:
            kind = cel.Type.DYN
            for problem in self._problems(str(error)):
                raise ICEMError(problem) from None
        if kind not in (cel.Type.BOOL, cel.Type.DYN):
            raise ICEMError(
                f"the expression gives a {kind.name().lower()}. Compare it, so that it is true or false."
            )
        expression = Expression(self.environment, source)
        for problem in (*self._bad_constants(source), *_bad_fields(source)):
            raise ICEMError(problem)
        self.words.update(regex.findall(r"\w+", source))
        self.given |= expression.given
        return expression

    def _bad_constants(self, source: str) -> Iterator[str]:
        for found in _CONSTANT.finditer(source):
            if isinstance(
                self.part(f"''{found[0]}" if found["test"] else found[0]).value(
                    self.environment.Activation({})
                ),
                Failure,
            ):
                forms = 'Write a duration like "36h", a time like "2024-05-15T15:00:00Z", a pattern in RE2.'
                yield f"{found[0].lstrip('.')} cannot be read. {forms}"

    def _problems(self, message: str) -> Iterator[str]:
        for problem in _PROBLEM.findall(message) or [message]:
            if undeclared := regex.match(r"undeclared reference to '([^'.]+)", problem):
                advice = suggestion(undeclared[1], [*self.names, *_FUNCTIONS.split()])
                listed = f"It can use {', '.join(self.names)}. Text needs quotation marks."
                mend = advice if "?" in advice else listed
                yield f"the expression has the unknown name '{undeclared[1]}'. {mend}"
            elif types := regex.match(r"found no matching overload for '(.*)' applied to '(.*)'", problem):
                if not {"int", "double"} <= set(regex.findall(r"\w+", types[2])):
                    yield f"{types[1].strip('_@')} cannot be done on {types[2]}. Convert one of them."
            else:
                mend = "Write == to compare, && for and, || for or, ! for not, and straight quotation marks."
                yield f"the expression is not CEL: {problem.removeprefix('Syntax error: ')}. {mend}"


def _bad_fields(source: str) -> Iterator[str]:
    """Of `call`, and of the name that stands for each of `calls`."""
    names = {"call": _FIELDS["call"]} | dict.fromkeys(
        regex.findall(r"\bcalls\s*\.\w+\(\s*(\w+)\s*,", source), _FIELDS["calls"]
    )
    plain = regex.sub(STRING, "''", source)
    # A name that is also bound to something else may have any field.
    for name in (
        name for name in names if len(regex.findall(rf"(?<!\bcalls\s*\.\w+)\(\s*{name}\s*,", plain)) == 0
    ):
        for field in set(regex.findall(rf"(?<![\w.]){name}\.(\w++)(?!\()", plain)) - set(names[name]):
            meant = "args" if field.startswith(("arg", "param", "input")) else f"args.{field}"
            yield f"a call has {', '.join(names[name])}. Did you mean '{name}.{meant}'?"
        for status in set(regex.findall(rf"""(?<![\w.]){name}\.status\s*[=!]=\s*["'](\w*)""", source)) - set(
            _STATUSES
        ):
            yield f"a call's status is never '{status}'. It is one of: {', '.join(_STATUSES)}."


def _growth(source: str) -> int:
    """A bound on how many copies of a value the expression can make."""
    growth = 100 ** len(regex.findall(r"\.\s*(?:replace|join)\s*\(", source))
    for bound in regex.finditer(
        rf"\b(?:map|bind|optMap|optFlatMap)\s*(?=\(\s*(?P<name>\w+)){BRACKETS}", source, overlapped=True
    ):
        # A use that takes one field is smaller than the value.
        growth *= max(1, len(regex.findall(rf"(?<![\w.]){bound['name']}\b(?!\.\w++(?!\())", bound[0])) - 1)
    return int(growth)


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


_FUNCTIONS = "size has all exists exists_one map filter sum flatten contains startsWith endsWith matches "
_FUNCTIONS += "lowerAscii upperAscii split trim timestamp duration int double string"


@lru_cache(maxsize=16)
def _environment(names: tuple[str, ...]) -> cel.Env:
    from cel_expr_python.ext import ext_bindings, ext_math, ext_optional, ext_strings

    whole, decimal, types = cel.Type.INT, cel.Type.DOUBLE, cel.Type

    def declared(name: str, run: Callable[..., Any], gives: Any, *takes: list[Any]) -> cel.FunctionDecl:
        overloads = [
            cel.Overload(f"{name}{at}", gives, each, name in ("sum", "flatten"), run)
            for at, each in enumerate(takes)
        ]
        return cel.FunctionDecl(name, overloads)

    def times(one: float, other: float | bytes) -> float | list[float]:
        return one * other if isinstance(other, int | float) else [one]

    mixed = [whole, decimal], [decimal, whole]
    own = [
        declared("_+_", operator.add, decimal, *mixed),
        declared("_-_", operator.sub, decimal, *mixed),
        declared("_*_", times, types.DYN, *mixed, [whole, types.BYTES], [decimal, types.BYTES]),
        declared("_/_", lambda one, by: one[0] / by, decimal, [types.LIST, whole], [types.LIST, decimal]),
        declared("_%_", operator.mod, decimal, *mixed, [decimal, decimal]),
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
