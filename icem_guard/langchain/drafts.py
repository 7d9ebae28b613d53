"""What a model's response says to the user, and the same response with something changed."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain.agents.middleware.types import ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.messages.ai import UsageMetadata
from pydantic import TypeAdapter

from icem_guard.guard.texts import Edit, Piece, joined, rewritten, value_pieces
from icem_guard.langchain.messages import message_text, pieces_of, purpose_of


class Draft:
    def __init__(self, response: ModelResponse[Any]) -> None:
        self.response = response
        self._written = [m for m in response.result if isinstance(m, AIMessage) and not purpose_of(m)]
        self._calls = [call for message in self._written for call in message.tool_calls]
        # A structured response travels as a tool call, which LangChain answers in this same step.
        answered = {getattr(message, "tool_call_id", None) for message in response.result}
        is_structured = response.structured_response is not None
        self._answers = [call for call in self._calls if is_structured and call["id"] in answered]

    @property
    def text(self) -> str | None:
        """None where there is no reply to judge: only tool calls, or another guard's message."""
        text = joined(self._pieces())
        has_calls = self._calls or any(message.invalid_tool_calls for message in self._written)
        return None if not self._written or (has_calls and not text.strip()) else text

    def redacted(self, edits: Sequence[Edit]) -> ModelResponse[Any]:
        """Raises ValueError if a structured response no longer fits its schema."""
        if not edits:
            return self.response
        given = [*(message.content for message in self._written), *(call["args"] for call in self._answers)]
        values, count = rewritten(given, self._pieces(), edits), len(self._written)
        contents = dict(zip(map(id, self._written), values[:count], strict=True))
        arguments = {call["id"]: args for call, args in zip(self._answers, values[count:], strict=True)}
        result = [
            message.model_copy(update={"content": contents[id(message)]})
            if id(message) in contents
            else message
            for message in self.response.result
        ]
        if self.response.structured_response is None:
            return replace(self.response, result=result)
        fields = values[-1] if arguments else json.loads(message_text(result[0]))
        structured = TypeAdapter(type(self.response.structured_response)).validate_python(fields)
        return ModelResponse([_restated(message, arguments, structured) for message in result], structured)

    def _pieces(self) -> list[Piece]:
        values = [
            piece
            for index, call in enumerate(self._answers, len(self._written))
            for piece in value_pieces(call["args"], (index,))
        ]
        return [*pieces_of(self._written), *values]


def _restated(message: BaseMessage, arguments: dict[str | None, Any], structured: object) -> BaseMessage:
    """Providers keep copies of a structured response in blocks and fields of their own."""
    if isinstance(message, ToolMessage) and message.tool_call_id in arguments:
        return message.model_copy(update={"content": f"Returning structured response: {structured}"})
    if not isinstance(message, AIMessage):
        return message
    calls = [{**call, "args": arguments.get(call["id"], call["args"])} for call in message.tool_calls]
    return message.model_copy(
        update={"content": message_text(message), "tool_calls": calls, "additional_kwargs": {}}
    )


def usage_of(response: ModelResponse[Any]) -> UsageMetadata | None:
    return next((m.usage_metadata for m in response.result if isinstance(m, AIMessage)), None)


def with_usage(response: ModelResponse[Any], usage: UsageMetadata | None) -> ModelResponse[Any]:
    if usage == usage_of(response):
        return response
    carrier = next((message for message in response.result if isinstance(message, AIMessage)), None)
    result = [m.model_copy(update={"usage_metadata": usage}) if m is carrier else m for m in response.result]
    return replace(response, result=result)
