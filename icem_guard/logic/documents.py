"""Reading and writing the YAML files that people edit."""

import logging
import re
from collections.abc import Hashable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from icem_guard.errors import ICEMError, first_problem

logger = logging.getLogger(__name__)

MAX_NESTING = 50
MAX_VALUES = 1_000_000
_TOO_DEEP = f"it is nested more than {MAX_NESTING} deep"
_NULLS = ("null", "Null", "NULL", "~")
_CLOSE_COMMENT = re.compile(r" (#[^\r\n\0]*)")


class Value(BaseModel):
    """An immutable value that users build by hand, so a mistake is an ICEMError."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    def __init__(self, /, **fields: Any) -> None:
        optional = [name for name, field in type(self).model_fields.items() if not field.is_required()]
        # None, which is YAML's null, leaves an optional field out.
        fields = {name: value for name, value in fields.items() if value is not None or name not in optional}
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise ICEMError(f"Invalid {type(self).__name__.lower()}: {first_problem(error)}.") from None

    @classmethod
    def _from_file(cls, path: Path, newest_version: int) -> Self:
        # A key with nothing or null after it is a key left out.
        fields = {key: value for key, value in read_yaml(path).items() if value not in ("", None)}
        version = fields.pop("version", "1")
        if version not in [str(known) for known in range(1, newest_version + 1)]:
            raise ICEMError(
                f"{path} has format version {version}, and this release reads up to {newest_version}. "
                "Upgrade icem-guard."
            )
        try:
            return cls(**fields)
        except ICEMError as error:
            raise ICEMError(f"{path}: {error}") from None


class _LiteralLoader(yaml.BaseLoader):
    """Every scalar is the string that was typed, so `yes`, `1` and `007` stay names. Only null is special."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.read_bytes())
        self._path, self._depth = path, 0
        self._extents: dict[yaml.Node, tuple[int, int]] = {}  # depth and size, with aliases written out
        self._names: set[str] = set()

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, value in node.value:
            if key.value in seen:
                raise _problem(f"'{key.value}' appears twice", key.start_mark)
            seen.add(key.value)
            if _is_bare(value) and value.value in _NULLS and value.value not in self._names:
                mapping[key.value] = None
        return mapping

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise _problem(_TOO_DEEP, self.get_mark())
        node = super().compose_node(parent, index)
        assert node is not None
        self._depth -= 1
        if isinstance(node, yaml.CollectionNode) and node not in self._extents:
            self._measure(node)
        elif isinstance(parent, yaml.SequenceNode) and isinstance(node, yaml.ScalarNode):
            # A label may be called `null`. It is then in the list of labels, or at the end of a rule.
            self._names.add(node.value.rpartition("=>")[2].strip())
        return node

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        # YAML would swallow the `!` of `! promise => ok` as a tag, and so reverse the rule.
        if event.tag is not None:
            raise _problem("put quotation marks around a value that starts with '!'", event.start_mark)
        node = super().compose_scalar_node(anchor)
        if _is_bare(node):
            self._check_comment(node.value, event.end_mark)
        return node

    def _measure(self, node: yaml.CollectionNode) -> None:
        children = chain.from_iterable(node.value) if isinstance(node, yaml.MappingNode) else node.value
        extents = [self._extents.get(child, (0, 1)) for child in children]
        depth, size = 1 + max((deep for deep, _ in extents), default=0), 1 + sum(size for _, size in extents)
        if depth > MAX_NESTING:
            raise _problem(_TOO_DEEP, node.start_mark)
        if size > MAX_VALUES:
            raise _problem(f"it holds more than {MAX_VALUES:,} values", node.start_mark)
        self._extents[node] = depth, size

    def _check_comment(self, value: str, end: Any) -> None:
        """YAML ends `The order is #1 priority` at the `#`. A real comment stands apart from the value."""
        comment = _CLOSE_COMMENT.match(end.buffer, end.pointer)
        if comment is None:
            return
        rest = comment[1]
        touches = rest[1:2].strip() != ""
        mid_sentence = " " in value and not value.endswith(tuple(".!?。")) and "=>" not in value
        advice = (
            f"'{rest.strip()[:40]}' is read as a comment. If it belongs to the value, put quotation "
            "marks around the whole value. If not, put two spaces before the '#'"
        )
        if rest[1:2].isdigit() or (touches and mid_sentence):
            raise ICEMError(f"{self._path}, line {end.line + 1}: {advice}.")
        if touches or mid_sentence or not rest[1:].lstrip()[:1].isalpha():
            logger.warning("%s, line %d: %s.", self._path, end.line + 1, advice)


def _is_bare(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.style is None


def _problem(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(None, None, problem, mark)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        document = _LiteralLoader(path).get_single_data()
    except OSError as error:
        raise ICEMError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ICEMError(f"{path}{line} is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise ICEMError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    if document is None:
        raise ICEMError(f"{path} is empty.")
    if not isinstance(document, dict):
        raise ICEMError(f"{path} should hold lines of `key: value`.")
    return document


def to_yaml(document: Mapping[str, Any]) -> str:
    return yaml.safe_dump(dict(document), sort_keys=False, allow_unicode=True, width=110)
