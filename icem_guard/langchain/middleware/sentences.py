"""Releases a reply to `stream_mode="messages"` sentence by sentence, as each passes."""

import json
from collections.abc import Callable
from contextvars import copy_context
from itertools import pairwise
from typing import Any
from uuid import UUID, uuid4

import regex
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.runnables import ensure_config
from langgraph.constants import TAG_NOSTREAM
from langgraph.graph.message import push_message

from icem_guard.reading.sentences import split_sentences

_AFTER_A_STOP = regex.compile(r"[\p{Sentence_Terminal}…\n]\P{L}*+\p{L}")
_CLOSING = regex.compile(r"\S*+\s++")


def is_streaming_messages() -> bool:
    """LangGraph then has a handler for tokens. The one for `stream_events` takes events, and no chunks."""
    handlers = getattr(ensure_config().get("callbacks"), "handlers", [])
    kinds: list[type[BaseCallbackHandler]] = [type(handler) for handler in handlers]
    return any(
        kind.__module__.startswith("langgraph.")
        and kind.on_llm_new_token is not BaseCallbackHandler.on_llm_new_token
        and kind.on_stream_event is BaseCallbackHandler.on_stream_event
        for kind in kinds
    )


class SentenceRelease(BaseCallbackHandler):
    """Listens to one draft. `passes` gives a reply so far as it may be shown, or None if it must wait."""

    def __init__(self, passes: Callable[[str], str | None]) -> None:
        self._passes = passes
        # The model runs where the streams are hidden, and here they are not.
        self._outside = copy_context()
        self.id, self.sent = str(uuid4()), ""
        self._run: UUID | None = None
        self._written, self._released, self._stopped = "", 0, False

    def tap_output_iter(self, run_id: UUID, output: Any) -> Any:
        """With these two, a handler makes a model stream."""
        return output

    tap_output_aiter = tap_output_iter

    def on_chat_model_start(self, *given: Any, run_id: UUID, tags: Any = None, **details: Any) -> None:
        # Other middleware may call a model again. What was sent of the first try cannot be continued.
        if not self.sent and TAG_NOSTREAM not in (tags or ()):
            self._run, self._written, self._released, self._stopped = run_id, "", 0, False

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, run_id: UUID, **details: Any) -> None:
        if run_id != self._run or self._stopped or not isinstance(chunk, ChatGenerationChunk):
            return
        self._written += chunk.message.text  # Only its text blocks: any other waits for the whole reply.
        start = self._released
        if not _AFTER_A_STOP.search(self._written, start):
            return
        # A sentence is known to be whole once the next has begun.
        rest = self._written[start:]
        for whole, begun in pairwise(each.span for each in split_sentences(rest) if not each.hidden):
            # The marks that open the next one stay with it, and a bold passage goes out whole.
            gap = _CLOSING.match(rest[whole[1] : begun[0]])
            end = start + whole[1] + (gap.end() if gap else 0)
            if self._written.count("**", 0, end) % 2:
                continue
            if (shown := self._passes(self._written[:end])) is None or not shown.startswith(self.sent):
                self._stopped = True
                return
            self._send(shown[len(self.sent) :])
            self._released = end

    def rest_of(self, written: str, shown: str) -> str | None:
        """What is left to send of a reply that has passed. None if another one was being sent."""
        is_same = written.startswith(self._written[: self._released])
        # A match that runs over a sentence's end changes what has been sent.
        pairs = enumerate(zip(shown, self.sent, strict=False))
        alike = next((at for at, (new, sent) in pairs if new != sent), len(self.sent))
        return shown[alike:] if is_same else None

    def finish(self, rest: str, message: AIMessage) -> AIMessage:
        """Gives the message the id of its chunks, so that LangGraph does not stream it a second time."""
        calls = [
            tool_call_chunk(name=call["name"], args=json.dumps(call["args"]), id=call["id"], index=index)
            for index, call in enumerate(message.tool_calls)
        ]
        self._send(
            rest,
            tool_call_chunks=calls,
            usage_metadata=message.usage_metadata,
            response_metadata=message.response_metadata,
            chunk_position="last",
        )
        return message.model_copy(update={"id": self.id})

    def _send(self, text: str, **fields: Any) -> None:
        self._outside.run(push_message, AIMessageChunk(content=text, id=self.id, **fields), state_key=None)
        self.sent += text
