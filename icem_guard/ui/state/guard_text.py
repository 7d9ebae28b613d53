"""Changes to a guard's file. What was there stays as it was written, comments included."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from icem_guard.errors import ICEMError
from icem_guard.guard.definition.document import Document
from icem_guard.guard.definition.sources import GUARD_FILE
from icem_guard.ui.state.transfers import Transfer, scratch

_PRIVATE_MARK = re.compile(r"^# mark (?P<key>[0-9a-f]{32}): \[(?P<labels>.*)\]$", re.MULTILINE)


class Parsed(NamedTuple):
    root: Any
    fields: dict[str, Any]

    @property
    def without_examples(self) -> dict[str, Any]:
        """All that its findings depend on."""
        return {key: value for key, value in self.fields.items() if key != "examples"}


@lru_cache(maxsize=8)
def parsed(guard: str, name: str = GUARD_FILE) -> Parsed:
    with scratch() as folder:
        document = Document(Transfer(name, guard.encode()).save_in(folder))
        with document.located():
            return Parsed(document.root, document.data())


def with_example(guard: str, messages: Sequence[Any], given: Mapping[str, Any], expect: Iterable[str]) -> str:
    """`given` has the example's other fields."""
    item = "messages:\n" + "".join(f"  - {_line(message)}\n" for message in messages)
    item += "".join(f"{key}: {_line(value)}\n" for key, value in {**given, "expect": sorted(expect)}.items())
    one_line = _line({"messages": list(messages), **given, "expect": sorted(expect)})
    return _appended(guard, ["examples"], item.rstrip(), one_line)


def with_expected(guard: str, example: int, expect: Iterable[str]) -> str:
    key, value = _pair(_pair(parsed(guard).root, "examples")[1].value[example], "expect")
    return _readable(f"{guard[: key.end_mark.index]}: {_line(sorted(expect))}{guard[_end(guard, value) :]}")


def without_example(guard: str, example: int) -> str:
    listed = _pair(parsed(guard).root, "examples")[1]
    start, end = listed.value[example].start_mark.index, _end(guard, listed.value[example])
    if listed.flow_style:
        return _readable(guard[:start] + guard[end:].lstrip().removeprefix(","))
    return _readable(guard[: guard.rindex("-", 0, start)].rstrip() + guard[end:])


def private_marks(guard: str) -> dict[str, set[str]]:
    """By its conversation's key, the labels of each mark that is kept without its words."""
    return {
        mark["key"]: set(filter(None, mark["labels"].split(", "))) for mark in _PRIVATE_MARK.finditer(guard)
    }


def with_private_mark(guard: str, key: str, expect: Iterable[str]) -> str:
    line = f"# mark {key}: [{', '.join(sorted(expect))}]"
    if key not in private_marks(guard):
        return f"{line}\n{guard}"
    return _PRIVATE_MARK.sub(lambda mark: line if mark["key"] == key else mark[0], guard)


def with_counterexample(guard: str, concept: str, text: str) -> str:
    if text in parsed(guard).fields["concepts"][concept].get("counterexamples", ()):
        return guard
    return _appended(guard, ["concepts", concept, "counterexamples"], _line(text), _line(text))


def with_annotator(guard: str, annotator: str) -> str:
    root = parsed(guard).root
    at = root.value[0][0].start_mark
    between = ", " if root.flow_style else "\n" + " " * at.column
    return f"{guard[: at.index]}annotator: {_line(annotator)}{between}{guard[at.index :]}"


def _appended(guard: str, path: Sequence[str], item: str, one_line: str) -> str:
    """To the list at that path, which is made if it is not there."""
    owner = parsed(guard).root
    for name in path[:-1]:
        owner = _pair(owner, name)[1]
    key, listed = _pair(owner, path[-1])

    def dashed(column: int) -> str:
        return "\n" + textwrap.indent("- " + item.replace("\n", "\n  "), " " * column, lambda _: True)

    def inside(node: Any, added: str) -> str:
        before = guard[: node.end_mark.index - 1].rstrip(" ,\n")
        return f"{before}{', ' if node.value else ''}{added}{guard[node.end_mark.index - 1 :]}"

    column = owner.value[0][0].start_mark.column
    if key is None and owner.flow_style:
        return _readable(inside(owner, f"{path[-1]}: [{one_line}]"))
    if key is None:
        start = end = _end(guard, owner)
        added = f"\n{' ' * column}{path[-1]}:{dashed(column + 2)}"
    elif not listed.value and not owner.flow_style:
        start, end, added = key.end_mark.index, listed.end_mark.index, f":{dashed(column + 2)}"
    elif isinstance(listed, yaml.SequenceNode) and listed.flow_style:
        return _readable(inside(listed, one_line))
    else:
        start = end = _end(guard, listed)
        added = dashed(listed.start_mark.column)
    return _readable(guard[:start] + added + guard[end:])


def _pair(mapping: Any, name: str) -> tuple[Any, Any]:
    return next((pair for pair in mapping.value if pair[0].value == name), (None, None))


def _end(guard: str, node: Any) -> int:
    """A block ends where the next key starts. Comments and blank lines above that belong to the key."""
    lines = guard[: node.end_mark.index].split("\n")
    while not lines[-1].strip() or lines[-1].lstrip().startswith("#"):
        lines.pop()
    return len("\n".join(lines))


def _readable(guard: str) -> str:
    try:
        parsed(guard)
    except ICEMError:
        raise ICEMError(
            "The page cannot add to a file that is laid out like this. Edit it yourself."
        ) from None
    return guard


class _Quoting(yaml.SafeDumper):
    """A guard reads a bare 1e3 as a number, which PyYAML would not think to quote."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        bare = re.fullmatch(r"[a-z_]+", data)
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=None if bare else '"')

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Quoting.add_representer(str, _Quoting.represent_str)


def _line(value: Any) -> str:
    options: dict[str, Any] = {"default_flow_style": True, "sort_keys": False, "allow_unicode": True}
    return str(yaml.dump([value], Dumper=_Quoting, width=2**31, **options)).strip()[1:-1]
