"""A guard's file. docs/guard.schema.json is its JSON Schema."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, field_validator, model_validator

from icem_guard.guard.concepts import WrittenConcept
from icem_guard.guard.conversation.messages import STAGES, Stage
from icem_guard.guard.definition.fields import Exact, Examples, Mistake, Section, Text, ToolNames, Words
from icem_guard.guard.ruling.actions import Action, Ask, Block, Redact, Retry, Steer
from icem_guard.guard.ruling.phrases import phrase
from icem_guard.llms import names_chat_model

GUARD_VERSION = 1

_ACTIONS = ("block", "ask", "retry", "redact", "steer")


class Ending(Section):
    """What a retry comes to when its tries have run out."""

    block: Words = None
    ask: Words = None

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise Mistake("`then` takes one action, such as {block: A colleague will reply.}.")
        return self

    @property
    def action(self) -> Block | Ask:
        return Ask(self.ask or None) if "ask" in self.model_fields_set else Block(self.block or None)


def _spelled_out(then: Any) -> Any:
    return {then: None} if then in ("block", "ask") else then


class WrittenRule(Section):
    """A rule, the stage that it judges, and one action."""

    rule: Text = Field(description="Write it like this: first_concept & ~second_concept => label")
    on: Stage = Field(description=f"It says what the rule judges: {', '.join(STAGES)}.")
    description: Text | None = Field(default=None, description="The reason that people and the agent read.")
    block: Words = Field(default=None, description="Stop it, and say this in its place.")
    ask: Words = Field(default=None, description="Wait until a person answers this question.")
    retry: Words = Field(default=None, description="Have the model try again, with this instruction.")
    redact: Words = Field(default=None, description="Put this in place of the evidence.")
    steer: Text = Field(default="", description="Add this instruction to the agent's prompt.")
    times: PositiveInt = Field(default=2, description="How often to retry.")
    then: Annotated[Ending, BeforeValidator(_spelled_out, Ending | Literal["block", "ask"])] = Field(
        default_factory=lambda: Ending(block=None), description="What to do when the retries have run out."
    )
    unknown: Literal["fire", "pass"] = Field(default="fire", description="When a concept cannot be read.")
    shadow: bool = Field(default=False, description="Record the finding, and do nothing.")

    @model_validator(mode="after")
    def _has_one_action(self) -> Self:
        named = [key for key in _ACTIONS if key in self.model_fields_set]
        if len(named) != 1:
            raise Mistake(
                f"the rule has {' and '.join(named) or 'no action'}. Give it one of: {', '.join(_ACTIONS)}."
            )
        for key in self.model_fields_set & {"times", "then"} if named != ["retry"] else ():
            raise Mistake(f"`{key}` goes only with `retry`. Remove it.", key)
        if self.on == "input" and named == ["retry"]:
            raise Mistake("the model did not write the input, so use steer, redact, ask or block.", "retry")
        return self

    @property
    def action(self) -> Action:
        named = self.model_fields_set
        if "retry" in named:
            return Retry(self.retry or None, times=self.times, then=self.then.action)
        if "redact" in named:
            return Redact(phrase("redacted") if self.redact is None else self.redact)
        if "steer" in named:
            return Steer(self.steer)
        return Ask(self.ask or None) if "ask" in named else Block(self.block or None)


class WrittenRecord(Section):
    """The latest successful result of some tools."""

    tools: ToolNames = Field(alias="from", description="It names the tools that return the record.")
    key: Exact | None = Field(default=None, description="The argument that says which one a call is about.")


class WrittenExample(Section):
    """A conversation, and the labels that its last message should get."""

    messages: list[Any] = Field(description="It lists the conversation, each with a `role` and a `content`.")
    expect: Examples = Field(
        description="It lists the labels to find in the last message, or is [] for none."
    )
    concepts: dict[str, Any] | None = Field(default=None, description="What the application would give.")
    now: Text | None = Field(default=None, description="The time of the check, in ISO 8601.")


class GuardFile(Section):
    """Rules over what a conversation says and what its tools do."""

    version: Annotated[Any, Field(json_schema_extra={"const": GUARD_VERSION})] = GUARD_VERSION
    name: Text | None = None
    description: str | None = None
    annotator: Text | None = Field(default=None, description="The local model that reads the statements.")
    failed: Text | None = Field(default=None, description="An expression that is true of a failed `result`.")
    records: dict[str, WrittenRecord] = Field(default_factory=dict)
    concepts: dict[str, WrittenConcept] = Field(description="It names what the rules speak of.")
    rules: list[WrittenRule] = Field(description="It lists the rules.")
    examples: list[WrittenExample] | None = None

    @model_validator(mode="before")
    @classmethod
    def _is_a_guard(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if (version := fields.get("version", str(GUARD_VERSION))) != str(GUARD_VERSION):
            newest = f"this release reads up to {GUARD_VERSION}"
            raise Mistake(f"it has format version {version}, and {newest}. Upgrade icem-guard.", "version")
        if "labels" in fields and "rules" not in fields:
            raise Mistake("it has no `rules`, so it is a task and not a guard. Add `rules`.")
        for key in ("rules", "concepts"):
            if key in fields and not fields[key]:
                raise Mistake(f"a guard needs `{key}`, with at least one entry.", key)
        return fields

    @field_validator("annotator")
    @classmethod
    def _is_local(cls, name: str | None) -> str | None:
        if name and names_chat_model(name):
            raise Mistake(
                f"'{name}' would send texts to a provider, so only the caller may name it, as annotator=."
            )
        return name


def json_schema() -> str:
    return json.dumps(GuardFile.model_json_schema(), indent=1) + "\n"
