"""Words a brief into a prompt, and its label into a schema."""

import json
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from string import Formatter
from typing import Any, NamedTuple

from pydantic import BaseModel

from icem_guard.errors import ICEMError
from icem_guard.generation.brief import Brief
from icem_guard.generation.words import in_turn, stems
from icem_guard.llms.templates import Message, Prompt, load_prompt
from icem_guard.logic.names import suggestion
from icem_guard.logic.results import Reason
from icem_guard.logic.task import Task
from icem_guard.logic.wording import literal_in_words

# Without this, a small LLM opens a quotation and so closes the JSON string in mid-sentence.
_WHOLE_SENTENCES = r'^[^"\\\x00-\x1f]+[.!]$'
_REST_OF_THE_SENTENCE = r' (?:[^"\\\x00-\x1f.]|[0-9]\.[0-9])+\."\}'
_REST_OF_THE_CLAUSE = r' (?:[^"\\\x00-\x1f.,;]|[0-9][.,][0-9])+\."\}'
_SLOTS = ("text", "rule", "points", "label")


class Lead(NamedTuple):
    messages: list[Message]
    opening: str
    pattern: str


def reply_schema(labels: Sequence[str]) -> dict[str, Any]:
    return {
        "title": "Explanation",
        "type": "object",
        "properties": {
            "label": {"type": "string", "enum": list(labels)},
            "explanation": {"type": "string", "pattern": _WHOLE_SENTENCES},
        },
        "required": ["label", "explanation"],
        "additionalProperties": False,
    }


class Prompter:
    def __init__(self, task: Task, template: str | PathLike[str] | None) -> None:
        self._explain, self._extra = load_prompt("explain"), load_prompt("extra")
        self._is_ours = template is None
        if template is not None:
            user = {"user": _checked_template(template, task)}
            self._explain = self._explain.model_copy(update=user)
            self._extra = self._extra.model_copy(update=user)

    def explanation(self, brief: Brief) -> list[Message]:
        return self._explain.messages(**self._slots(brief))

    def led(self, brief: Brief, attempt: int) -> Lead | None:
        """For a small LLM. Given the whole text it strays from the quotes, and unled it has one shape."""
        if not brief.quoted or not self._is_ours:
            return None
        outright = all(_is_outright(brief, reason) for reason in brief.quoted)
        openings = self._explain.phrases["outright_openings" if outright else "openings"].splitlines()
        fields = {"label": brief.label, "explanation": in_turn(openings, brief.text, attempt)}
        quotes = dict.fromkeys(_evidence(brief, reason) for reason in brief.quoted)
        return Lead(
            self.explanation(replace(brief, text=". ".join(quotes) + ".")),
            json.dumps(fields, ensure_ascii=False).removesuffix('"}'),
            _REST_OF_THE_CLAUSE if outright and len(brief.quoted) == 1 else _REST_OF_THE_SENTENCE,
        )

    def extra(self, brief: Brief, explanation: str, form: type[BaseModel]) -> list[Message]:
        phrases = self._extra.phrases
        fields = "\n".join(
            phrases["field"].format(name=field.alias or name, description=field.description or name)
            for name, field in form.model_fields.items()
        )
        *opening, question = self._extra.messages(**self._slots(brief))
        asked = phrases["fields"].format(explanation=explanation, fields=fields)
        return [*opening, Message("user", f"{question.content}\n{asked}")]

    def _slots(self, brief: Brief) -> dict[str, str]:
        return {
            "text": brief.text,
            "rule": str(brief.rule or brief.prediction.equation),
            "points": "\n".join(_points(brief, self._explain)),
            "label": str(brief.label),
        }


def _points(brief: Brief, prompt: Prompt) -> list[str]:
    """Silence is a point only if nothing can be quoted: a small LLM turns it into the opposite claim."""
    if brief.quoted:
        return [
            prompt.phrases["outright" if _is_outright(brief, reason) else "says"].format(
                claim=brief.claim(reason), quote=_evidence(brief, reason)
            )
            for reason in brief.quoted
        ]
    points = []
    for reason in brief.reasons:
        if reason.value or (reason.supported and not brief.task.concepts[reason.concept].when_false):
            points.append(prompt.phrases["silent"].format(claim=brief.claim(reason)))
        elif reason.supported:
            points.append(
                prompt.phrases["opposite"].format(claim=literal_in_words(brief.task, reason.concept, False))
            )
        else:
            points.append(prompt.phrases["opposite"].format(claim=brief.claim(reason)))
    return points


def _evidence(brief: Brief, reason: Reason) -> str:
    """A quote of one word, such as "Food", says too little to stand alone."""
    is_scrap = len(stems(reason.quote or "") - {"not"}) < 2 and _is_outright(brief, reason)
    return brief.claim(reason) if is_scrap else reason.quote or ""


def _is_outright(brief: Brief, reason: Reason) -> bool:
    """Whether the quote names the concept's own subject, so that "so" could only repeat it."""
    return bool(stems(reason.quote or "") & (stems(brief.claim(reason)) - stems("good bad")))


def _checked_template(source: str | PathLike[str], task: Task) -> str:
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
