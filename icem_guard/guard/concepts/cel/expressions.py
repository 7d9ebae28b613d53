"""A guard's expressions, and what each of them reads."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import takewhile

from cel_expr_python import cel

from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.cel import VARIABLES, environment
from icem_guard.guard.concepts.cel.mistakes import first_mistake
from icem_guard.guard.concepts.cel.origins import COMPUTED, ITEM, LIST_OF, Origin, Part
from icem_guard.guard.concepts.cel.program import Program
from icem_guard.guard.concepts.cel.syntax import name_of, parse, string_of
from icem_guard.guard.conversation.history import Tally

_LOGIC = ("_&&_", "_||_", "_?_:_")


class Expression(Program):
    """`names` are the variables that it may use."""

    def __init__(self, source: str, names: tuple[str, ...]) -> None:
        self.tree = parse(source)
        super().__init__(self.tree, environment(names))
        self.parts = parts = list(Part(self.tree).walk())
        origins = [part.origin for part in parts if name_of(part.path[0])]
        # Each variable that it reads, with the fields that it takes.
        self.paths = list(dict.fromkeys(_up_to_a_list(each) for each in origins if each[0] in names))
        self.roots = tuple(dict.fromkeys(path[0] for path in self.paths))
        # The strings that it compares a tool's name with.
        self.tools = tuple(dict.fromkeys(text for part in parts for text in _beside_a_name(part)))
        strings = {text for part in parts if (text := string_of(part.node))}
        self.words = {*self.roots, *strings, *(field for part in parts for field in part.path[1])}
        # Where it takes all of `given`, any of its strings may be a key.
        self.given = {key for root, *keys in self.paths if root == "given" for key in keys[:1] or strings}


def _up_to_a_list(origin: Origin) -> Origin:
    return tuple(takewhile(lambda step: step not in (ITEM, LIST_OF), origin))


def _beside_a_name(test: Part) -> list[str]:
    operands = list(_operands(test))
    has_name = any(_is_a_tools_name(each.origin) for each in operands)
    return [text for each in operands if has_name and (text := string_of(each.node))]


def _operands(part: Part) -> Iterator[Part]:
    """All that one test is made of. Those on either side of && are tests of their own."""
    yield part
    if "loop" not in part.node and part.node.get("call", {}).get("function") not in _LOGIC:
        for inner in part.inner:
            yield from _operands(inner)


def _is_a_tools_name(origin: Origin) -> bool:
    return (
        origin[0] in ("call", "calls", COMPUTED) and "name" in origin and not {"args", "result"} & {*origin}
    )


class Expressions:
    """Those of one guard."""

    def __init__(self, records: Collection[str]) -> None:
        self.names = (*VARIABLES, *records)
        # The variables, fields and strings of them all, and the values that they take from `given`.
        self.words: set[str] = set()
        self.given: set[str] = set()
        self.tallies: list[Tally] = []

    @cached_property
    def environment(self) -> cel.Env:
        return environment(self.names)

    def compile(self, source: str) -> Expression:
        if mistake := first_mistake(source, self.names):
            raise ICEMError(mistake)
        expression = Expression(source, self.names)
        self.words |= expression.words
        self.given |= expression.given
        return expression
