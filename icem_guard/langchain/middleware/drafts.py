"""What a model's response says to the user, and the same response with something changed."""

import json
from dataclasses import replace
from typing import Any

from langchain.agents.middleware.types import ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.messages.ai import UsageMetadata
from pydantic import TypeAdapter

from icem_guard.guard.ruling.enforcer import Decision
from icem_guard.langchain.messages import purpose_of

# LangChain's own error quotes the values that it refused.
_MISFIT = "Error: give one structured response, which fits its schema."


class Draft:
    """With `is_structured` the model was asked for a schema, and `failed` says that LangChain gave up."""

    def __init__(self, response: ModelResponse[Any], is_structured: bool, failed: bool = False) -> None:
        self.response = response
        self._written = [m for m in response.result if isinstance(m, AIMessage) and not purpose_of(m)]
        # A structured response travels as a tool call, which LangChain answers in this same step, even
        # if it does not fit. One that is not JSON gets no answer.
        answered = {getattr(message, "tool_call_id", None) for message in response.result}
        is_structured |= response.structured_response is not None
        # What there is to judge. Another guard's message is left out.
        self.messages = [
            {
                **vars(m),
                "structured_response": [
                    call["args"]
                    if is_structured and (failed or call["id"] in answered or call in m.invalid_tool_calls)
                    else None
                    for call in _calls_of(m)
                ],
            }
            for m in self._written
        ]

    def redacted(self, decision: Decision) -> ModelResponse[Any]:
        """Raises ValueError if a structured response no longer fits its schema."""
        if not decision.changes:
            return self.response
        changed: dict[int, BaseMessage] = {}
        arguments: dict[str | None, Any] = {}
        for message, fields in zip(self._written, decision.redacted(self.messages), strict=True):
            # Log probabilities spell the reply out again, token by token.
            metadata = {key: value for key, value in message.response_metadata.items() if key != "logprobs"}
            update = {key: fields[key] for key in ("content", "additional_kwargs")}
            changed[id(message)] = message.model_copy(update=update | {"response_metadata": metadata})
            answers = zip(_calls_of(message), fields["structured_response"], strict=True)
            arguments |= {call["id"]: args for call, args in answers if args is not None}
        result = [changed.get(id(message), message) for message in self.response.result]
        if (structured := self.response.structured_response) is not None:
            values = next(iter(arguments.values())) if arguments else json.loads(result[0].text)
            structured = TypeAdapter(type(structured)).validate_python(values)
        elif not arguments:
            return replace(self.response, result=result)
        return ModelResponse([_restated(message, arguments, structured) for message in result], structured)


def _calls_of(message: AIMessage) -> list[Any]:
    return [*message.tool_calls, *message.invalid_tool_calls]


def _restated(message: BaseMessage, arguments: dict[str | None, Any], structured: object) -> BaseMessage:
    """Providers keep copies of a structured response in blocks and fields of their own."""
    if isinstance(message, ToolMessage) and message.tool_call_id in arguments:
        content = _MISFIT if structured is None else f"Returning structured response: {structured}"
        return message.model_copy(update={"content": content})
    if not isinstance(message, AIMessage):
        return message
    calls = [{**call, "args": arguments.get(call["id"], call["args"])} for call in _calls_of(message)]
    valid = len(message.tool_calls)
    invalid = [{**call, "error": _MISFIT} for call in calls[valid:]]
    update = {"content": str(message.text), "tool_calls": calls[:valid], "invalid_tool_calls": invalid}
    return message.model_copy(update=update | {"additional_kwargs": {}})


def usage_of(response: ModelResponse[Any]) -> UsageMetadata | None:
    return next((m.usage_metadata for m in response.result if isinstance(m, AIMessage)), None)


def with_usage(response: ModelResponse[Any], usage: UsageMetadata | None) -> ModelResponse[Any]:
    if usage == usage_of(response):
        return response
    carrier = next((message for message in response.result if isinstance(message, AIMessage)), None)
    result = [m.model_copy(update={"usage_metadata": usage}) if m is carrier else m for m in response.result]
    return replace(response, result=result)
