"""Prompt files: an instruction, worked examples, and the question, with `{slots}`."""

from functools import cache
from typing import Literal, NamedTuple

from pydantic import BaseModel

from icem_guard.compute.resources import PROMPTS
from icem_guard.logic.documents import read_yaml


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


class Prompt(BaseModel, frozen=True):
    system: str = ""
    user: str
    # Each gives the slots of `user`, and an `answer`.
    examples: list[dict[str, str]] = []
    # Wording for parts that repeat or that are only sometimes there.
    phrases: dict[str, str] = {}

    def messages(self, **slots: str) -> list[Message]:
        # str.format fills slots in one pass, so braces in a value are never read as slots.
        turns = [Message("system", self.system.format(**slots).strip())] if self.system else []
        for example in self.examples:
            turns.append(Message("user", self.user.format(**example).strip()))
            turns.append(Message("assistant", example["answer"].strip()))
        return [*turns, Message("user", self.user.format(**slots).strip())]


@cache
def load_prompt(name: str) -> Prompt:
    return Prompt.model_validate(read_yaml(PROMPTS / f"{name}.yaml"))
