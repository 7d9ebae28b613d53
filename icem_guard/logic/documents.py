"""Reading and writing the YAML files that people edit."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from icem_guard.errors import ICEMError, first_problem


class Value(BaseModel):
    """An immutable value that users build by hand, so a mistake is an ICEMError."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise ICEMError(f"Invalid {type(self).__name__.lower()}: {first_problem(error)}.") from None

    @classmethod
    def _from_file(cls, path: Path, newest_version: int) -> Self:
        # A key with nothing after it is a key left out.
        fields = {key: value for key, value in read_yaml(path).items() if value != ""}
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
    """Every scalar is the string that was typed, so `yes`, `1` and `007` stay names."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"'{key.value}' appears twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        # YAML would swallow the `!` of `! promise => ok` as a tag, and so reverse the rule.
        if event.tag is not None:
            problem = "put quotation marks around a value that starts with '!'"
            raise yaml.MarkedYAMLError(None, None, problem, event.start_mark)
        return super().compose_scalar_node(anchor)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        document = yaml.load(path.read_bytes(), _LiteralLoader)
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
