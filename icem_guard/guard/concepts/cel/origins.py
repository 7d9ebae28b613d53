"""Where each value in an expression comes from, whatever names the expression binds on the way."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from icem_guard.guard.concepts.cel.syntax import Node, children, matched, name_of, string_of

# A variable, and the way from it. In `calls.all(c, c.args.n > 0)`, it is ("calls", ITEM, "args", "n").
Origin: TypeAlias = tuple[str, ...]
ITEM, LIST_OF, COMPUTED = "<item>", "<list>", "<computed>"

# To the parser, a filter is the second kind of map, and `optMap` is a binding.
MAPS = ("OVER.map(x, BODY)", "OVER.map(x, TEST, BODY)")
BINDING = "cel.bind(x, VALUE, BODY)"


class Part(NamedTuple):
    """A node, and the origin of each name that is bound around it."""

    node: Node
    bound: Mapping[str, Origin] = {}

    @property
    def path(self) -> tuple[Node, tuple[str, ...]]:
        """What it takes fields of, and those fields. `a.b`, `a.?b` and `a["b"]` are alike."""
        match self.node:
            case {"field": {"of": of, "text": field}}:
                pass
            case {"call": {"function": "_?._" | "_[_]" | "_[?_]", "args": [of, key]}} if string_of(key):
                field = string_of(key)
            case _:
                return self.node, ()
        base, fields = Part(of).path
        return base, (*fields, field)

    @property
    def origin(self) -> Origin:
        base, fields = self.path
        if name := name_of(base):
            start = self.bound.get(name, (name,))
        elif holes := matched(base, "OVER[KEY]"):
            start = self._item_of(holes["OVER"])
        elif holes := matched(base, *MAPS):
            bound = {**self.bound, holes["x"]: self._item_of(holes["OVER"])}
            start = (*Part(holes["BODY"], bound).origin, LIST_OF)
        else:
            start = (COMPUTED,)
        return (*start, *fields)

    @property
    def inner(self) -> list["Part"]:
        """Those directly inside it. A name and its fields are one part."""
        base, fields = self.path
        if fields:
            return [] if name_of(base) else [Part(base, self.bound)]
        if not (loop := base.get("loop")):
            return [Part(child, self.bound) for child in children(base)]
        over, start = Part(loop["over"], self.bound), Part(loop["start"], self.bound)
        bound = {**self.bound, loop["item"]: self._item_of(over.node), loop["total"]: start.origin}
        return [over, start, Part(loop["step"], bound), Part(loop["result"], bound)]

    def walk(self) -> Iterator["Part"]:
        """Itself and all inside it, as they are written from left to right."""
        yield self
        for part in self.inner:
            yield from part.walk()

    def _item_of(self, node: Node) -> Origin:
        origin = Part(node, self.bound).origin
        return origin[:-1] if origin[-1] == LIST_OF else (*origin, ITEM)
