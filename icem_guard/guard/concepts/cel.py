"""Expressions in CEL: compiling them, and the values that they see."""

import operator
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import UTC, datetime
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import regex
from cel_expr_python import cel

from icem_guard.errors import ICEMError
from icem_guard.guard.conversation.messages import Call, spellings
from icem_guard.logic.names import suggestion

VARIABLES = ("call", "result", "calls", "input", "reply", "given", "now")
# Each `map` or `cel.bind` can multiply a value's size, so a chain of them could fill the memory.
_MOST_GROWTH = 10_000
_LONGEST = 4_000

_STRING = r'''[rRbB]{0,2}(?:""".*?"""|\'\'\'.*?\'\'\'|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|//[^\n]*'''
_BRACKETS = rf"(?P<inside>\((?:{_STRING}|(?&inside)|[^()])*+\)|\[(?:{_STRING}|(?&inside)|[^\[\]])*+\])"
# A name, with its fields, and then with all that is done to it.
_CHAIN = regex.compile(
    rf"(?P<string>{_STRING})|(?<![\w.?])(?P<path>(?P<root>[A-Za-z_]\w*+)(?:\.\??\w++(?!\())*+)"
    rf"(?=(?P<rest>(?:\s*\.\??\w++|{_BRACKETS})*+))",
    regex.DOTALL,
)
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
        # CEL's own `timestamp` needs a zone, and cannot be replaced under its name.
        renamed = _CHAIN.sub(
            lambda found: "utc_time" if found[0] == "timestamp" and found["rest"][:1] == "(" else found[0],
            source,
        )
        # Unchecked, since the checker keeps whole and decimal numbers apart.
        self._compiled = environment.compile(renamed, disable_check=True)
        found = list(_CHAIN.finditer(source))
        self.chains = [
            Chain(each["root"], each["path"], each[0] + each["rest"]) for each in found if each["root"]
        ]
        self.strings = [each["string"].strip("\"'") for each in found if each["string"]]

    def value(self, activation: cel.Activation) -> Any:
        try:
            value = self._compiled.eval(activation)
        except RuntimeError as error:  # It has run out of iterations.
            return Failure(str(error))
        return Failure(value.value()) if value.type() == cel.Type.ERROR else value.plain_value()


class Expressions:
    """Those of one guard."""

    def __init__(self, records: Collection[str]) -> None:
        self.names = [*VARIABLES, *records]
        # The words and strings of them all.
        self.words: set[str] = set()
        self._spellings: dict[str, str] = {}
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
        for chain in expression.chains:
            field = [*chain.path.replace("?", "").split("."), "name"][1]
            if chain.root == "call" and field not in ("name", "args"):
                raise ICEMError(f"a call has `name` and `args`. Did you mean 'call.args.{field}'?")
        self.words.update(regex.findall(r"\w+", source), expression.strings)
        self._spellings |= {text.casefold(): text for text in expression.strings}
        return expression

    def call_fields(self, call: Call) -> dict[str, Any]:
        """A tool's name is spelled as an expression spells it, whatever its letter case and its prefix."""
        written, names = self._spellings, spellings(call.full_name)
        name = next((written[name.casefold()] for name in names if name.casefold() in written), names[-1])
        return {"name": name, "args": for_cel(call.arguments)}

    def _problems(self, message: str) -> Iterator[str]:
        for problem in _PROBLEM.findall(message) or [message]:
            if undeclared := regex.match(r"undeclared reference to '([^'.]+)", problem):
                advice = suggestion(undeclared[1], [*self.names, *_FUNCTIONS])
                listed = f"It can use {', '.join(self.names)}. Text needs quotation marks."
                mend = advice if "?" in advice else listed
                yield f"the expression has the unknown name '{undeclared[1]}'. {mend}"
            elif types := regex.match(r"found no matching overload for '(.*)' applied to '(.*)'", problem):
                if not {"int", "double"} <= set(regex.findall(r"\w+", types[2])):
                    yield f"{types[1].strip('_@')} cannot be done on {types[2]}. Convert one of them."
            else:
                mend = "Write == to compare, && for and, || for or, and ! for not."
                yield f"the expression is not CEL: {problem.removeprefix('Syntax error: ')}. {mend}"


def _growth(source: str) -> int:
    """A bound on how many copies of a value the expression can make."""
    growth = 100 ** len(regex.findall(r"\.\s*(?:replace|join)\s*\(", source))
    for bound in regex.finditer(
        rf"\b(?:map|bind|optMap|optFlatMap)\s*(?=\(\s*(?P<name>\w+)){_BRACKETS}", source, overlapped=True
    ):
        # A use that takes one field is smaller than the value.
        growth *= max(1, len(regex.findall(rf"(?<![\w.]){bound['name']}\b(?!\.\w++(?!\())", bound[0])) - 1)
    return int(growth)


def for_cel(value: Any) -> Any:
    """JSON does not tell whole numbers from decimals, so 7 / 2 must be what 7.0 / 2 is."""
    if isinstance(value, dict):
        return {key: for_cel(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(for_cel, value))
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


def _flatten(items: list[Any]) -> list[Any]:
    return [inner for item in items for inner in (item if isinstance(item, list) else [item])]


_FUNCTIONS = (
    *(
        "size",
        "has",
        "all",
        "exists",
        "exists_one",
        "map",
        "filter",
        "sum",
        "flatten",
        "contains",
        "startsWith",
        "endsWith",
    ),
    *(
        "matches",
        "lowerAscii",
        "upperAscii",
        "split",
        "trim",
        "timestamp",
        "duration",
        "int",
        "double",
        "string",
    ),
)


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

    signs: Mapping[str, Any] = {
        "+": operator.add,
        "-": operator.sub,
        "*": operator.mul,
        "/": operator.truediv,
    }
    mixed = [whole, decimal], [decimal, whole]
    own = [
        *(declared(f"_{sign}_", run, decimal, *mixed) for sign, run in signs.items()),
        declared("_%_", operator.mod, decimal, *mixed, [decimal, decimal]),
        declared("flatten", _flatten, types.LIST, [types.LIST]),
        declared("sum", lambda numbers: float(sum(numbers)), decimal, [types.LIST]),
        declared("utc_time", as_time, types.TIMESTAMP, [types.STRING], [whole], [decimal], [types.TIMESTAMP]),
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
