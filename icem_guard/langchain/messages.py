"""The text of LangChain's messages, and the mark on those that a guard writes."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeVar

from langchain_core.messages import AIMessage, BaseMessage

from icem_guard.guard.messages import MARK
from icem_guard.guard.texts import Edit, Keys, Piece, content_pieces, joined, rewritten

# "final" also ends the run, which an agent that owes a structured response would not do by itself.
Purpose = Literal["substitute", "final", "placeholder"]
AnyMessage = TypeVar("AnyMessage", bound=BaseMessage)


def message_pieces(message: BaseMessage, keys: Keys = ()) -> Iterator[Piece]:
    return content_pieces(message.content, keys, by_agent=isinstance(message, AIMessage))


def pieces_of(messages: Sequence[BaseMessage]) -> list[Piece]:
    return [piece for index, message in enumerate(messages) for piece in message_pieces(message, (index,))]


def message_text(message: BaseMessage) -> str:
    return joined(message_pieces(message))


def redacted(messages: Sequence[AnyMessage], edits: Sequence[Edit]) -> list[AnyMessage]:
    """`edits` were made for the messages' texts, one after another."""
    contents = rewritten([message.content for message in messages], pieces_of(messages), edits)
    return [
        message if content == message.content else message.model_copy(update={"content": content})
        for message, content in zip(messages, contents, strict=True)
    ]


def mark(purpose: Purpose = "substitute") -> dict[str, Any]:
    """The `response_metadata` of a message in the owner's or a reviewer's words. No guard judges those."""
    return {MARK: purpose}


def purpose_of(message: BaseMessage) -> Purpose | None:
    return message.response_metadata.get(MARK)
