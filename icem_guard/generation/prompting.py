"""The shape of an LLM's answer, and a user's own template."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from string import Formatter
from typing import Any

from pydantic import TypeAdapter, ValidationError

from icem_guard.errors import ICEMError, first_problem
from icem_guard.generation.checks import Fault
from icem_guard.llms.base import ReplyError, unfenced
from icem_guard.llms.templates import Message, load_prompt
from icem_guard.logic.names import suggestion
from icem_guard.logic.task import Task

# With a quotation mark, a small LLM closes the JSON string in mid-sentence. A bracket opens a placeholder.
_WORDS = r'[^"\\\x00-\x1f\x5b\x5d]'
# One of ! ) . ? or any character beyond ASCII. It is one class, since llama.cpp's grammars take no (?:...).
_END = r"[^\x00-\x20\x22-\x28\x2a-\x2d\x2f-\x3e\x40-\x7f]"
SENTENCES = {"type": "string", "pattern": f"^{_WORDS}+{_END}$"}
# What an LLM makes up is mostly in a second sentence. A full stop may still stand in a number.
ONE_SENTENCE = {"type": "string", "pattern": f"^({_WORDS[:-1]}.!?]|[.][0-9])+{_END}$"}
ANY_WORDS = {"type": "string", "pattern": f"^{_WORDS}*$"}

_SLOTS = ("text", "rule", "points", "label")
_FIELDS = TypeAdapter(dict[str, str])


def one_of(choices: Sequence[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(choices)}


def schema_of(title: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    described = {"title": title, "type": "object", "properties": dict(fields)}
    return {**described, "required": list(fields), "additionalProperties": False}


def point_keys(count: int) -> list[str]:
    """Not the concepts' names: some providers refuse those as keys, and outlines would compile each set."""
    return [f"point_{number + 1}" for number in range(count)]


def fields_of(answer: str | ReplyError, needed: Sequence[str]) -> dict[str, str]:
    """Raises ReplyError unless each needed field has words. No back end is trusted to keep to a schema."""
    if isinstance(answer, ReplyError):
        raise answer
    try:
        fields = {key: words.strip() for key, words in _FIELDS.validate_json(unfenced(answer)).items()}
    except ValidationError as error:
        raise ReplyError(f"The answer does not follow the schema: {first_problem(error)}") from None
    if missing := [key for key in needed if not fields.get(key)]:
        raise ReplyError(f"The answer has no {', '.join(missing)}.")
    return fields


def with_faults(messages: Sequence[Message], faults: Sequence[Fault]) -> list[Message]:
    """The refused words are left out, since a small LLM would copy them."""
    *opening, question = messages
    details = " ".join(dict.fromkeys(fault.detail for fault in faults))
    again = load_prompt("explain").phrases["again"].format(faults=details)
    return [*opening, Message("user", f"{question.content}\n{again}") if faults else question]


def checked_template(source: str | PathLike[str], task: Task) -> str:
    try:
        template = source if isinstance(source, str) else Path(source).read_text(encoding="utf-8-sig")
        slots = {name for _, name, _, _ in Formatter().parse(template) if name is not None}
    except OSError as error:
        raise ICEMError(f"Cannot read the template {source}: {error.strerror}.") from None
    except UnicodeError:
        raise ICEMError(f"The template {source} is not UTF-8 text.") from None
    except ValueError as error:
        raise ICEMError(
            f"The template is malformed: {error}. Write {{{{ and }}}} for plain braces."
        ) from None
    for slot in slots - {*_SLOTS, task.input}:
        raise ICEMError(
            f"The template has an unknown slot {{{slot}}}. {suggestion(slot, [*_SLOTS, task.input])}"
        )
    for needed in ({task.input, "text"}, {"rule"}):
        if not slots & needed:
            hint = "" if slots else " To read it from a file, pass a pathlib.Path."
            raise ICEMError(
                f"The template lacks the slot {' or '.join(f'{{{name}}}' for name in sorted(needed))}.{hint}"
            )
    return _renamed(template, task.input)


def _renamed(template: str, task_input: str) -> str:
    """The template with the task's own name for its input, such as {review}, written as {text}."""
    parts = []
    for literal, slot, _, _ in Formatter().parse(template):
        parts.append(literal.replace("{", "{{").replace("}", "}}"))
        if slot is not None:
            parts.append("{text}" if slot == task_input else f"{{{slot}}}")
    return "".join(parts)
