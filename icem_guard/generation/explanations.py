"""An explanation while it is being written, and the user's own fields that follow it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from icem_guard.errors import first_problem
from icem_guard.generation.brief import Brief, Point
from icem_guard.generation.checks import Checker, Fault, as_checks
from icem_guard.generation.prompting import SENTENCES, fields_of, one_of, point_keys, schema_of, with_faults
from icem_guard.generation.writer import Control
from icem_guard.llms.base import ReplyError, Request
from icem_guard.llms.templates import Message, load_prompt
from icem_guard.logic.names import find_name
from icem_guard.logic.results import Check, Verdict
from icem_guard.logic.wording import spoken

_NEARLY_THE_SAME = 0.9
_TOKENS_FOR_EXTRA_FIELDS = 384
_LABEL = {"label": "The LLM concluded the rule's label."}
_VERIFIED = {
    "own_words": "It is not a copy of the text or rule.",
    "consistent": "No contradiction of the text was found.",
    "states_rule": "It states the rule's true concepts.",
    "no_invention": "It claims no concept that the text lacks.",
    "reasoned": "No quote denies the concept that is drawn from it.",
}


def messages_for(name: str, brief: Brief, template: str | None) -> list[Message]:
    prompt, line = load_prompt(name), load_prompt("explain").phrases["point"]
    points = brief.points(brief.quoted)
    lines = [
        line.format(key=key, statement=point.statement, quote=point.quote)
        for key, point in zip(point_keys(len(points)), points, strict=True)
    ]
    return prompt.model_copy(update={"user": template or prompt.user}).messages(
        text=brief.text,
        rule=brief.rule_for_prompt,
        points="\n".join(lines),
        label=str(brief.label),
    )


@dataclass(eq=False)
class Explanation:
    brief: Brief
    template: str | None
    control: Control
    checker: Checker | None
    max_tokens: int
    _words: str = ""
    _faults: list[Fault] = field(default_factory=list)
    _tested: dict[str, str] = field(default_factory=dict)

    @property
    def needs_llm(self) -> bool:
        """With nothing to quote, an LLM would invent a reason."""
        return self.brief.label is not None and bool(self.brief.quoted)

    def request(self, attempt: int) -> Request:
        messages = messages_for("explain", self.brief, self.template)
        fields = {"label": one_of([str(self.brief.label)]), **dict.fromkeys(self._points, SENTENCES)}
        if self.template:
            # A template need not list the points, and the LLM must still know what to answer.
            form = load_prompt("explain").phrases["form"].format(keys=", ".join(fields))
            messages[0] = Message("system", f"{messages[0].content} {form}")
        schema = None if self.control == "prompt" else schema_of("Explanation", fields)
        return Request(with_faults(messages, self._faults), schema, self.max_tokens, attempt)

    def accepts(self, answer: str | ReplyError) -> bool:
        self._words, self._tested = "", {}
        try:
            fields = fields_of(answer, ["label", *self._points])
            self._faults = list(self._find_faults(fields))
            self._words = " ".join([*(fields[key] for key in self._points), self.brief.conclusion()])
        except ReplyError as error:
            self._faults, self._tested = [Fault("format", str(error))], {}
            if self.control == "prompt" and isinstance(answer, str) and answer.strip():
                self._words, self._faults = words_so_far(answer), self._label_faults(None, answer)
                self._tested = _LABEL
        return self.control == "prompt" or not self._faults

    def verdict(self) -> Verdict:
        checks = as_checks(self._tested, self._faults)
        if self._words and (self.control == "prompt" or not self._faults):
            return self.brief.verdict(self._words, checks)
        return self.brief.verdict(self.brief.plain_explanation(), checks, fell_back=self.needs_llm)

    @property
    def _points(self) -> dict[str, Point]:
        points = self.brief.points(self.brief.quoted)
        return dict(zip(point_keys(len(points)), points, strict=True))

    def _find_faults(self, fields: dict[str, str]) -> Iterator[Fault]:
        self._tested = _LABEL | (_VERIFIED if self.checker else {})
        yield from self._label_faults(fields["label"], " ".join(fields[key] for key in self._points))
        if self.checker:
            for key, point in self._points.items():
                yield from self._point_faults(self.checker, point, fields[key])

    def _label_faults(self, written: str | None, words: str) -> list[Fault]:
        """The conclusion is ours to word, so the LLM's own words have no call to name another label."""
        brief = self.brief
        given = " ".join([brief.text, *map(brief.claim, brief.quoted)])
        named = [label for label in brief.task.labels if _names(words, label)]
        others = [label for label in named if label != brief.label and not _names(given, label)]
        concluded = (find_name(written, brief.task.labels) or written) if written else next(iter(named), None)
        if others or concluded != brief.label:
            return [Fault("label", f"The LLM concluded {next(iter(others), concluded) or 'no label'}.")]
        outcome = f"The {spoken(brief.task.input)} is {spoken(str(brief.label))}."
        if self.checker and brief.label in named and self.checker.denies(words, outcome):
            return [Fault("label", f"The LLM denied the label {brief.label}.")]
        return []

    def _point_faults(self, checker: Checker, point: Point, words: str) -> Iterator[Fault]:
        brief, names = self.brief, ", ".join(point.concepts)
        if any(is_copy(words, original) for original in (brief.text, str(brief.rule))):
            yield Fault("own_words", "It is a copy of the text or rule.")
        if checker.contradicts(brief, [point], words):
            yield Fault("consistent", "It contradicts the text.")
        if not checker.takes_up(point, words):
            yield Fault("states_rule", f"It leaves out {names}.")
        if invented := checker.strays(brief, [point], words, brief.prediction.evidence or {}):
            yield Fault(
                "no_invention", f"It makes a claim about {', '.join(invented)} that the text does not."
            )
        if checker.contradicts(brief, [point], point.statement) and checker.says(words, point.statement):
            yield Fault("reasoned", f"The quote does not lead to {names}. Report only what it says.")


@dataclass(eq=False)
class ExtraFields:
    brief: Brief
    template: str | None
    explanation: str
    form: type[BaseModel]
    _extra: BaseModel | None = None
    _detail: str = ""

    def request(self, attempt: int) -> Request:
        phrases = load_prompt("extra").phrases
        fields = "\n".join(
            phrases["field"].format(name=one.alias or name, description=one.description or name)
            for name, one in self.form.model_fields.items()
        )
        *opening, question = messages_for("extra", self.brief, self.template)
        asked = phrases["fields"].format(explanation=self.explanation, fields=fields)
        messages = [*opening, Message("user", f"{question.content}\n{asked}")]
        return Request(messages, self.form.model_json_schema(), _TOKENS_FOR_EXTRA_FIELDS, attempt)

    def accepts(self, answer: str | ReplyError) -> bool:
        self._detail = str(answer)
        if isinstance(answer, str):
            try:
                self._extra = self.form.model_validate_json(answer)
                self._detail = "The extra fields follow their schema."
            except ValidationError as error:
                self._detail = f"The extra fields do not follow their schema: {first_problem(error)}"
        return self._extra is not None

    def added_to(self, verdict: Verdict) -> Verdict:
        check = Check(name="extra", passed=self._extra is not None, detail=self._detail)
        return verdict.model_copy(update={"extra": self._extra, "checks": [*verdict.checks, check]})


def words_so_far(answer: str) -> str:
    """Of an answer that may be unfinished, or not JSON at all."""
    fields: Any = None
    with suppress(ValueError):
        fields = from_json(answer, allow_partial="trailing-strings")
    if not isinstance(fields, dict):
        return answer.strip()
    return " ".join(str(words).strip() for key, words in fields.items() if key != "label").strip()


def is_copy(words: str, original: str) -> bool:
    own, theirs = (re.findall(r"\w+", text.casefold()) for text in (words, original))
    return SequenceMatcher(None, theirs, own).ratio() >= _NEARLY_THE_SAME


def _names(words: str, label: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(spoken(label))}(?!\w)", spoken(words), re.IGNORECASE) is not None
