"""A YAML file whose values know their lines, so that an error can name one."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from icem_guard.errors import ICEMError
from icem_guard.guard.definition.fields import Mistake
from icem_guard.logic.documents import read_yaml
from icem_guard.logic.names import suggestion

# By the start of the name that pydantic gives a problem.
_EXPECTED = {
    "bool": "true or false",
    "decimal": "a number such as 200 or 0.5",
    "finite": "a number such as 200 or 0.5",
    "int": "a whole number from 1 up",
    "greater": "a whole number from 1 up",
    "string": "text. If it starts with [ or {, put it in quotation marks",
    "list": "a list: start each item with a dash",
    "tuple": "a list: start each item with a dash",
    "dict": "`key: value` pairs",
}


class Document:
    def __init__(self, path: Path) -> None:
        try:
            read_yaml(path)
        except ICEMError as error:
            if "not valid YAML" not in str(error) or "quotation marks" in str(error) or "twice" in str(error):
                raise
            mend = "Check the indentation, and put quotation marks around a value that has : ? * [ or {."
            raise ICEMError(f"{error} {mend}") from None
        self.path = path
        self.root: Any = yaml.compose(path.read_bytes(), yaml.BaseLoader)

    def data(self) -> dict[str, Any]:
        """Each value is the string that was typed, but in an example it is what JSON would make of that."""
        fields: dict[str, Any] = _data(self.root, ())
        return fields

    def line(self, keys: Iterable[str | int]) -> int:
        """Of the value, or of the nearest one around it that is there."""
        node, line = self.root, 1
        for key in keys:
            if isinstance(node, yaml.MappingNode):
                marked, node = next((pair for pair in node.value if pair[0].value == key), (None, None))
            elif isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
                marked = node = node.value[key]
            else:
                break
            line = marked.start_mark.line + 1 if marked else line
        return line

    @contextmanager
    def located(self) -> Iterator[None]:
        """Turns a mistake in the file into one message with its line."""
        try:
            yield
        except (ValidationError, Mistake) as error:
            keys, problem = (
                _problem(error.errors()[0]) if isinstance(error, ValidationError) else (error.keys, error)
            )
            raise ICEMError(f"{self.path}, line {self.line(keys)}: {problem}") from None


def _problem(found: Any) -> tuple[tuple[str | int, ...], object]:
    keys, typed = found["loc"], found["input"]
    if isinstance(mistake := found.get("ctx", {}).get("error"), Mistake):
        return (*keys, *mistake.keys), mistake
    name = next((f"'{key}'" for key in reversed(keys) if isinstance(key, str)), "this")
    if typed is None:
        return keys, f"{name} is empty. Give it a value, or remove it."
    if found["type"] == "literal_error":
        choices = found["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return keys, f"{name} cannot be '{typed}'. {suggestion(str(typed), choices)}"
    expected = _EXPECTED.get(found["type"].partition("_")[0], "something else")
    return keys, f"{name} must be {expected}{f', not {typed!r}' if isinstance(typed, str) else ''}."


def _data(node: yaml.Node, keys: tuple[str | int, ...]) -> Any:
    in_an_example = keys[:1] == ("examples",) and keys[2:3] in (("messages",), ("concepts",))
    if isinstance(node, yaml.SequenceNode):
        return [_data(item, (*keys, at)) for at, item in enumerate(node.value)]
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value if in_an_example and node.flow_style else ():
            # YAML ends a value at its first comma, and the example would test less than it says.
            if value.value == "" and not getattr(value, "style", None) and key.value != "content":
                raise Mistake(
                    f"unknown key '{key.value}'. Put quotation marks around text that has a comma.", *keys
                )
        return {str(key.value): _data(value, (*keys, str(key.value))) for key, value in node.value}
    if getattr(node, "style", None):
        return node.value
    if node.value in ("", "null", "~"):
        return None
    if in_an_example and keys[-1] != "content":
        with suppress(ValueError):
            return json.loads(node.value)
    return node.value
