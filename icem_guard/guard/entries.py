"""A value in a YAML file that knows its line, so that an error can name it."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from icem_guard.errors import ICEMError
from icem_guard.logic.documents import read_yaml
from icem_guard.logic.names import suggestion

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class _Located(ICEMError):
    """It names its line already."""


@dataclass(frozen=True)
class Entry:
    path: Path
    node: yaml.Node
    name: str
    line: int

    @classmethod
    def of_file(cls, path: Path) -> Self:
        try:
            read_yaml(path)
        except ICEMError as error:
            if "not valid YAML" not in str(error) or "quotation marks" in str(error) or "twice" in str(error):
                raise
            mend = "Check the indentation, and put quotation marks around a value that has : ? * [ or {."
            raise ICEMError(f"{error} {mend}") from None
        node = yaml.compose(path.read_bytes(), yaml.BaseLoader)
        assert node is not None
        return cls(path, node, "the guard", 1)

    def error(self, problem: str) -> ICEMError:
        return _Located(f"{self.path}, line {self.line}: {problem}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except _Located:
            raise
        except ICEMError as error:
            raise self.error(str(error)) from None

    @property
    def is_scalar(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode)

    @property
    def is_empty(self) -> bool:
        return not self.node.value or (self._is_bare and self.node.value in ("null", "~"))

    @property
    def _is_bare(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode) and not self.node.style

    def text(self) -> str:
        if not self.is_scalar and not self.is_empty:
            raise self.error(
                f"{self.name} must be text. If it starts with [ or {{, put it in quotation marks."
            )
        if self.is_empty or not self.node.value.strip():
            raise self.error(f"{self.name} is empty. Give it a value, or remove it.")
        return str(self.node.value)

    def texts(self) -> list[str]:
        """One text, or a list of them."""
        return [item.text() for item in ([self] if self.is_scalar or self.is_empty else self.items())]

    def flag(self) -> bool:
        if self.text().lower() not in _FLAGS:
            raise self.error(f"{self.name} must be true or false, not '{self.text()}'.")
        return _FLAGS[self.text().lower()]

    def choice(self, choices: Collection[str]) -> Any:
        if self.text() not in choices:
            raise self.error(f"{self.name} cannot be '{self.text()}'. {suggestion(self.text(), choices)}")
        return self.text()

    def items(self) -> list["Entry"]:
        if self.is_empty:
            return []
        if not isinstance(self.node, yaml.SequenceNode):
            raise self.error(f"{self.name} must be a list: start each item with a dash.")
        name = f"each item of {self.name}"
        return [Entry(self.path, item, name, item.start_mark.line + 1) for item in self.node.value]

    def fields(self, known: Collection[str] | None = None) -> dict[str, "Entry"]:
        if not isinstance(self.node, yaml.MappingNode):
            keys = f" Its keys are: {', '.join(known)}." if known else ""
            raise self.error(f"{self.name} must hold `key: value` pairs.{keys}")
        fields = {}
        for key, value in self.node.value:
            entry = Entry(self.path, value, f"'{key.value}'", key.start_mark.line + 1)
            if known is not None and str(key.value) not in known:
                cut_at_comma = self.node.flow_style and entry.is_empty
                mend = "Put quotation marks around text that has a comma." if cut_at_comma else None
                raise entry.error(f"unknown key '{key.value}'. {mend or suggestion(str(key.value), known)}")
            fields[str(key.value)] = entry
        return fields

    def data(self, typed: bool = True) -> Any:
        """As JSON would have it. Without `typed`, every value is the string that was written."""
        if isinstance(self.node, yaml.MappingNode):
            return {key: field.data(typed) for key, field in self.fields().items()}
        if isinstance(self.node, yaml.SequenceNode):
            return [item.data(typed) for item in self.items()]
        value = self.node.value
        if typed and self._is_bare and (self.name != "'content'" or value == "null"):
            with suppress(ValueError):
                return json.loads(value)
        return value
