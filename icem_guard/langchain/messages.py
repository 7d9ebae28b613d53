"""LangChain's messages as the guard's core reads them, and the mark on those that a guard writes."""

from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from icem_guard.guard.texts import Said, Speaker, blocks_text

# "final" also ends the run, which an agent that owes a structured response would not do by itself.
Purpose = Literal["substitute", "final", "placeholder"]
_MARK = "icem_guard"
_SPEAKERS: dict[type, Speaker] = {SystemMessage: "system", HumanMessage: "user", AIMessage: "agent"}


def as_said(message: BaseMessage) -> Said:
    return Said(speaker_of(message), message_text(message), by_guard=bool(purpose_of(message)))


def speaker_of(message: BaseMessage) -> Speaker:
    return next((speaker for kind, speaker in _SPEAKERS.items() if isinstance(message, kind)), "other")


def message_text(message: BaseMessage) -> str:
    return message.content if isinstance(message.content, str) else blocks_text(message.content_blocks)


def mark(purpose: Purpose = "substitute") -> dict[str, Any]:
    """The `response_metadata` of a message in the owner's or a reviewer's words. No guard judges those."""
    return {_MARK: purpose}


def purpose_of(message: BaseMessage) -> Purpose | None:
    return message.response_metadata.get(_MARK)
