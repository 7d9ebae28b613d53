"""The text of LangChain's messages, and the mark on those that a guard writes."""

from typing import Any, Literal

from langchain_core.messages import BaseMessage

from icem_guard.guard.conversation.messages import MARK
from icem_guard.guard.conversation.reader import read_message

# "final" also ends the run, which an agent that owes a structured response would not do by itself.
Purpose = Literal["substitute", "final", "placeholder"]


def message_text(message: BaseMessage) -> str:
    return "\n".join(each.text for each in read_message(message))


def mark(purpose: Purpose = "substitute") -> dict[str, Any]:
    """The `response_metadata` of a message in the owner's or a reviewer's words. No guard judges those."""
    return {MARK: purpose}


def purpose_of(message: BaseMessage) -> Purpose | None:
    return message.response_metadata.get(MARK)
