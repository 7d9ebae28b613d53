"""Has an LLM explain briefs: ask, check, ask again, and at last fall back to a plain sentence."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from icem_guard.errors import ICEMError, first_problem
from icem_guard.generation.brief import Brief
from icem_guard.generation.checks import Checker, label_check
from icem_guard.generation.labels import conclusion_of
from icem_guard.generation.prompting import Prompter, reply_schema
from icem_guard.llms.base import LLM, ReplyError, Request, unfenced
from icem_guard.llms.templates import load_prompt
from icem_guard.logic.names import find_name
from icem_guard.logic.results import Check, Opinion, Verdict
from icem_guard.logic.task import Task

Control: TypeAlias = Literal["prompt", "constrained", "verified"]

_TOKENS_FOR_EXTRA_FIELDS = 384


@dataclass(frozen=True)
class Explainer:
    llm: LLM
    prompter: Prompter
    control: Control
    checker: Checker | None
    extra: type[BaseModel] | None
    max_tokens: int
    retries: int

    def explain(
        self, briefs: Sequence[Brief], on_draft: Callable[[int, str], None] | None = None
    ) -> list[Verdict | ICEMError]:
        """`on_draft` gets a brief's index and the LLM's unchecked words so far."""
        results: dict[int, Verdict | ICEMError] = {}
        pending: dict[int, Brief] = {}
        for index, brief in enumerate(briefs):
            if brief.label is None or not brief.reasons:
                # There is no rule to explain, and an LLM would invent one.
                results[index] = brief.verdict(brief.plain_explanation())
            else:
                whole = Request(self.prompter.explanation(brief), None, self.max_tokens)
                pending[index] = brief if self.llm.fits(whole) else brief.reduce()
        asked = dict(pending)
        for attempt in range(1 if self.control == "prompt" else 1 + self.retries):
            if not pending:
                break
            order = list(pending)
            requests = [self._request(pending[index], attempt) for index in order]
            replies = self.llm.generate(requests, on_draft and _drafts(order, on_draft))
            for index, reply in zip(order, replies, strict=True):
                result = results[index] = self._judge(pending[index], reply)
                if isinstance(result, ICEMError) or not result.fell_back:
                    del pending[index]
        if self.extra:
            self._add_extra(self.extra, asked, results)
        return [results[index] for index in range(len(briefs))]

    def opinion(self, task: Task, text: str) -> Opinion:
        if not task.labels:
            raise ICEMError("The task has no labels, so there is nothing for the LLM to choose between.")
        messages = load_prompt("opinion").messages(text=text, labels=", ".join(task.labels))
        if not self.llm.fits(Request(messages, None, self.max_tokens)):
            raise ICEMError(f"The text is too long for {self.llm.name} to read whole.")
        for attempt in range(1 + self.retries):
            [reply] = self.llm.generate(
                [Request(messages, reply_schema(task.labels), self.max_tokens, attempt)]
            )
            if isinstance(reply, str):
                with suppress(ValidationError):
                    opinion = Opinion.model_validate_json(reply)
                    if label := find_name(opinion.label, task.labels):
                        return opinion.model_copy(update={"label": label})
            elif not isinstance(reply, ReplyError):
                raise reply
        raise ICEMError(f"{self.llm.name} gave no usable answer in {1 + self.retries} attempts.")

    def _request(self, brief: Brief, attempt: int) -> Request:
        schema = None if self.control == "prompt" else reply_schema([str(brief.label)])
        if schema and self.llm.is_small and (lead := self.prompter.led(brief, attempt)):
            return Request(lead.messages, schema, self.max_tokens, attempt, lead.opening, lead.pattern)
        return Request(self.prompter.explanation(brief), schema, self.max_tokens, attempt)

    def _judge(self, brief: Brief, reply: str | ICEMError) -> Verdict | ICEMError:
        if isinstance(reply, ReplyError):
            return _fallback(brief, [Check(name="format", passed=False, detail=str(reply))])
        if isinstance(reply, ICEMError):
            return reply
        try:
            written = Opinion.model_validate_json(unfenced(reply))
            label, explanation = written.label, written.explanation.strip()
        except ValidationError as error:
            if self.control != "prompt":
                detail = f"The reply does not follow the schema: {first_problem(error)}"
                return _fallback(brief, [Check(name="format", passed=False, detail=detail)])
            label, explanation = None, reply.strip()
        if not explanation:
            return _fallback(brief, [Check(name="format", passed=False, detail="The explanation is empty.")])
        checks = [label_check(brief, label, explanation)]
        if self.checker and checks[0].passed:
            checks += self.checker.check(brief, explanation)
        if checks[0].passed and conclusion_of(explanation, brief.task).label is None:
            explanation = f"{explanation} {brief.conclusion()}"
        if self.control == "prompt" or all(check.passed for check in checks):
            return brief.verdict(explanation, checks=checks)
        return _fallback(brief, checks)

    def _add_extra(
        self, form: type[BaseModel], briefs: dict[int, Brief], results: dict[int, Verdict | ICEMError]
    ) -> None:
        pending = {index: result for index in briefs if isinstance(result := results[index], Verdict)}
        schema = form.model_json_schema()
        for attempt in range(1 + self.retries):
            if not pending:
                break
            prompts = [
                self.prompter.extra(briefs[index], verdict.explanation, form)
                for index, verdict in pending.items()
            ]
            replies = self.llm.generate(
                [Request(prompt, schema, _TOKENS_FOR_EXTRA_FIELDS, attempt) for prompt in prompts]
            )
            for (index, verdict), reply in zip(list(pending.items()), replies, strict=True):
                result = results[index] = _with_extra(verdict, form, reply)
                if isinstance(result, ICEMError) or result.extra is not None:
                    del pending[index]


def _fallback(brief: Brief, checks: list[Check]) -> Verdict:
    return brief.verdict(brief.plain_explanation(), checks=checks, fell_back=True)


def _with_extra(verdict: Verdict, form: type[BaseModel], reply: str | ICEMError) -> Verdict | ICEMError:
    extra, detail = None, str(reply)
    if isinstance(reply, str):
        try:
            extra, detail = form.model_validate_json(reply), "The extra fields follow their schema."
        except ValidationError as error:
            detail = f"The extra fields do not follow their schema: {first_problem(error)}"
    elif not isinstance(reply, ReplyError):
        return reply
    check = Check(name="extra", passed=extra is not None, detail=detail)
    return verdict.model_copy(update={"extra": extra, "checks": [*verdict.checks, check]})


def _drafts(order: Sequence[int], on_draft: Callable[[int, str], None]) -> Callable[[int, str], None]:
    def on_text(row: int, text: str) -> None:
        try:
            fields = from_json(text, allow_partial="trailing-strings")
        except ValueError:
            fields = {"explanation": text}
        on_draft(order[row], str(fields.get("explanation", "")) if isinstance(fields, dict) else text)

    return on_text
