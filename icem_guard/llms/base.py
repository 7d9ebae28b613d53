"""What every LLM back end is asked, and what it answers."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from icem_guard.errors import ICEMError
from icem_guard.llms.templates import Message

# A server's control tokens are unknown to us, so these are the shapes that open models give them.
_USUAL_CONTROL_TOKENS = r"<[|｜][^\s<>]{1,40}>|</?s>|</?[a-z]+_[a-z_]+>|<[be]os>|\[/?[A-Z_]{4,20}\]|<</?SYS>>"


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    schema: dict[str, Any] | None = None  # the JSON schema that holds the reply; None leaves it free
    max_tokens: int = 128
    attempt: int = 0  # the first is greedy; later ones sample, seeded by this number
    opening: str = ""  # for a local LLM only: words that it is taken to have written already


class ReplyError(ICEMError):
    """The LLM was reached, but its reply is unusable. Another attempt may do better."""


class LLM(Protocol):
    name: str
    identity: str  # differs whenever the answers may, so caches can be keyed by it

    def fits(self, request: Request) -> bool:
        """Whether the prompt and the longest reply fit in the LLM's context."""

    def generate(
        self, requests: Sequence[Request], on_text: Callable[[int, str], None] | None = None
    ) -> list[str | ICEMError]:
        """One reply or error for each request. `on_text` gets a request's index and its reply so far."""


def unfenced(reply: str) -> str:
    """Without the Markdown fence that chat models put around JSON."""
    return re.sub(r"^\s*```(json)?|```\s*$", "", reply)


def defuser(control_tokens: Iterable[str] = ()) -> Callable[[str], str]:
    """Puts a space inside each control token, so that text which spells one cannot close a chat turn."""
    own = [re.escape(token) for token in control_tokens if len(token.strip()) > 1]
    start = re.compile(f"(?={'|'.join([_USUAL_CONTROL_TOKENS, *own])})(.)")
    return lambda text: start.sub(r"\1 ", text)
