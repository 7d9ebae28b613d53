"""The types of a guard's values. YAML gives each as the string that was typed."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from icem_guard.errors import ICEMError
from icem_guard.logic.names import suggestion


class Mistake(ValueError):
    """In our words. `keys` lead from the value that was being checked to the one at fault."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys = keys


@contextmanager
def blamed_on(*keys: str | int) -> Iterator[None]:
    try:
        yield
    except (ICEMError, Mistake) as error:
        raise Mistake(str(error), *keys, *getattr(error, "keys", ())) from None


class Section(BaseModel):
    """A mapping in the file."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _has_its_keys(cls, fields: Any) -> Any:
        known = {field.alias or name: field for name, field in cls.model_fields.items()}
        if not isinstance(fields, dict):
            raise Mistake(f"this must hold `key: value` pairs. Its keys are: {', '.join(known)}.")
        refuse_unknown(fields, known)
        for key, field in known.items():
            if field.is_required() and key not in fields:
                raise Mistake(f"it needs `{key}`. {field.description}")
        return fields


def refuse_unknown(fields: dict[str, Any], known: Collection[str]) -> None:
    for key, value in fields.items():
        if key not in known:
            mend = suggestion(key, known)
            if value is None and "?" not in mend:  # YAML ends a value in braces at its first comma.
                mend = "Put quotation marks around text that has a comma, and [ ] around a list."
            raise Mistake(f"unknown key '{key}'. {mend}", key)


def _filled(value: Any) -> Any:
    if value in (None, [], {}) or (isinstance(value, str) and not value.strip()):
        raise Mistake("this is empty. Give it a value, or remove it.")
    return value


def _straight(text: str) -> str:
    if re.fullmatch(r"[‘’“”].*[‘’“”]", text.strip(), re.DOTALL):
        raise Mistake(
            f"{text.strip()[:40]} is in curly quotation marks, which YAML keeps. Use straight ones."
        )
    return text


def _listed(value: Any) -> Any:
    return value if isinstance(_filled(value), list) else [value]


def split_names(value: Any) -> Any:
    """No name has a comma, so one can only stand between two."""
    names = [item.split(",") if isinstance(item, str) else [item] for item in _listed(value)]
    return [name.strip() if isinstance(name, str) else name for split in names for name in split]


def _choices(value: Any) -> Any:
    if isinstance(value, str) and "," in value:
        raise Mistake(f'write a list as [{value}], or one value with a comma as ["{value}"].')
    return _listed(value)


def _tool_name(name: str) -> str:
    if re.search(r"""[\s|;()^$+\\"'‘’“”]|_\.\*""", name):
        raise Mistake(
            f"'{name}' is no tool's name. Write a list as [book_*, cancel], where * matches anything."
        )
    return name


def _words(value: Any) -> Any:
    """`block:` and `block: true` take the default words."""
    if not isinstance(value, str):
        return value
    if value.lower() == "false":
        raise Mistake("an action takes the words to use. To turn the rule off, remove it.")
    return None if value.lower() == "true" else value.strip()


_ONE_OR_MORE: Any = str | list[str]
_SCALARS: Any = str | float | bool | list[str | float | bool]

Text = Annotated[str, BeforeValidator(_filled)]
# Text that is compared letter by letter.
Exact = Annotated[Text, AfterValidator(_straight)]
Names = Annotated[tuple[Exact, ...], BeforeValidator(split_names, _ONE_OR_MORE)]
ToolNames = Annotated[
    tuple[Annotated[Exact, AfterValidator(_tool_name)], ...], BeforeValidator(split_names, _ONE_OR_MORE)
]
Choices = Annotated[tuple[Exact, ...], BeforeValidator(_choices, _SCALARS)]
Examples = Annotated[
    tuple[Text, ...], BeforeValidator(lambda value: _listed(value) if value else [], _ONE_OR_MORE | None)
]
Words = Annotated[str | None, BeforeValidator(_words, str | bool | None)]
