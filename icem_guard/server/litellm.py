"""LiteLLM's generic guardrail contract. It can pass, rewrite or block, and each action becomes one of those.

Before the LLM is called it sends the whole conversation. Afterwards it sends the answer alone.
"""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from hashlib import sha256
from threading import Lock
from typing import Any, Literal

from cachetools import TTLCache
from pydantic import BaseModel, Field

from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.given import GivenConcept
from icem_guard.guard.conversation.history import Part
from icem_guard.guard.conversation.messages import Message
from icem_guard.guard.conversation.reader import read_message, read_messages
from icem_guard.guard.definition.definition import Definition
from icem_guard.guard.logs.audit import Record
from icem_guard.guard.logs.tracing import untraced
from icem_guard.guard.ruling.actions import Block
from icem_guard.guard.ruling.enforcer import Decision, Enforcer
from icem_guard.guard.ruling.phrases import phrase
from icem_guard.guard.ruling.thread import Thread

Row = dict[str, Any]

_BYTES_KEPT = 64_000_000
_BYTES_OF_AN_ENTRY = 500
# As long as LiteLLM waits for an LLM by default.
_SECONDS_KEPT = 600


class Caller(BaseModel):
    user_api_key_hash: str | None = None


class GatewayRequest(BaseModel):
    input_type: Literal["request", "response"]
    texts: list[str] | None = Field(default=None, examples=[["Fix this by Friday or I will sue you."]])
    structured_messages: list[Row] | None = Field(default=None, examples=[None])
    tool_calls: list[Row] | None = Field(default=None, examples=[None])
    litellm_call_id: str | None = None
    litellm_trace_id: str | None = None
    request_data: Caller | None = None
    additional_provider_specific_params: Row | None = Field(default=None, examples=[None])


class GatewayAnswer(BaseModel):
    action: Literal["NONE", "GUARDRAIL_INTERVENED", "BLOCKED"]
    blocked_reason: str | None = None
    texts: list[str] | None = None
    structured_messages: list[Row] | None = None


class Conversations:
    """Each request's conversation, kept for its response. A stream may be judged more than once."""

    def __init__(self, size: int = _BYTES_KEPT, seconds: float = _SECONDS_KEPT) -> None:
        self._lock = Lock()
        self._kept: TTLCache[bytes, str] = TTLCache(
            size, seconds, getsizeof=lambda text: len(text) + _BYTES_OF_AN_ENTRY
        )

    def keep(self, request: GatewayRequest, conversation: Row) -> None:
        if not request.litellm_call_id:
            return
        key, text = self._key(request), json.dumps(conversation)
        with self._lock:
            # Where a client gives two conversations one id, a response may be to either.
            is_clear = self._kept.get(key, text) == text
            fits = len(text) + _BYTES_OF_AN_ENTRY <= self._kept.maxsize
            self._kept[key] = text if is_clear and fits else "null"

    def of(self, response: GatewayRequest) -> Row | None:
        with self._lock:
            text = self._kept.get(self._key(response), "null")
        conversation: Row | None = json.loads(text)
        return conversation

    @staticmethod
    def _key(request: GatewayRequest) -> bytes:
        """A client may choose its call's id, and must not reach another key's conversation with it."""
        caller = (request.request_data or Caller()).user_api_key_hash
        return sha256(json.dumps([caller, request.litellm_call_id]).encode()).digest()


class Exchange:
    """One call from the gateway. Once it is answered, `records` has what the audit log should."""

    def __init__(
        self, enforcer: Enforcer, request: GatewayRequest, conversations: Conversations, is_trusted: bool
    ) -> None:
        self._enforcer, self._request, self._conversations = enforcer, request, conversations
        self._given = _given(
            enforcer.definition, request.additional_provider_specific_params or {}, is_trusted
        )
        self._is_conversation = request.input_type == "request" and bool(request.structured_messages)
        self._rows = _rows_of(request)
        self._read = [read_message(row, place) for place, row in enumerate(self._rows)]
        self._first_new = _first_new(self._read) if self._is_conversation else 0
        self.records: list[Record] = []

    @property
    def new(self) -> list[Part]:
        """What is judged for the first time."""
        empty = self._enforcer.definition.history()
        return [
            part for own in self._read[self._first_new :] for each in own for part in empty.parts_of(each)
        ]

    def answer(self) -> GatewayAnswer:
        request, self.records = self._request, []
        rows, decisions, notes = self._before_llm() if request.input_type == "request" else self._after_llm()
        self.records += [record for decision in decisions for record in decision.records]
        for decision in decisions:
            if isinstance(decision.action, Block):
                words = decision.action.message or phrase(f"blocked_{decision.stage}")
                return GatewayAnswer(action="BLOCKED", blocked_reason=words)
        if rows == self._rows and not notes:
            return GatewayAnswer(action="NONE")
        # `texts` repeats each piece of each message, and is all that a response's rewrite can use.
        changed: dict[str, str] = {}
        for row, read in zip(rows, self._read, strict=True):
            new = {piece.keys: piece.text for message in read_message(row) for piece in message.pieces}
            old = (piece for message in read for piece in message.pieces)
            changed |= {each.text: new.get(each.keys, "") for each in old if new.get(each.keys) != each.text}
        return GatewayAnswer(
            action="GUARDRAIL_INTERVENED",
            texts=[changed.get(text, text) for text in request.texts or []],
            structured_messages=_with_notes(rows, notes) if self._is_conversation else None,
        )

    def _before_llm(self) -> tuple[list[Row], list[Decision], list[str]]:
        """The client never sees a rewrite, so it sends each earlier message again as it was written."""
        thread, rows, decisions = Thread(self._enforcer, self._given), [], []
        for place, (row, read) in enumerate(zip(self._rows, self._read, strict=True)):
            if read[-1].role not in ("user", "tool"):
                thread.add(read)
                rows.append(row)
                continue
            with untraced() if place < self._first_new else nullcontext():
                shown, decision = thread.hear(row)
            rows.append(shown)
            if place >= self._first_new:
                decisions.append(decision)
            elif decision.stops:  # It is only withheld. To refuse it again would end the conversation.
                self.records += decision.records
        if self._enforcer.definition.looks_back and not any(decision.stops for decision in decisions):
            self._conversations.keep(self._request, {"rows": rows, "memory": thread.memory})
        return rows, decisions, self._enforcer.notes(thread.memory)

    def _after_llm(self) -> tuple[list[Row], list[Decision], list[str]]:
        """The LLM has finished, and a call's arguments cannot change. What needs either is blocked."""
        enforcer, sent = self._enforcer, self._request.structured_messages
        earlier: Row | None = {"rows": sent, "memory": {}} if sent else self._conversations.of(self._request)
        thread, rows, decisions = Thread(enforcer, self._given, is_partial=not earlier), [], []
        for message in read_messages(earlier["rows"]) if earlier else ():
            thread.history.add(message)
        memory = earlier["memory"] if earlier else {}
        # Each is another choice, so none is the history of the next.
        for row, read in zip(self._rows, self._read, strict=True):
            thread.memory = memory
            reply = thread.decide("reply", [row])
            rows += reply.redacted([row])
            decisions.append(enforcer.blocked(reply) if reply.stops else reply)
            decisions += [
                enforcer.blocked(each) if each.action else each for each in thread.decide_calls(read[-1])
            ]
        return rows, decisions, []


def _rows_of(request: GatewayRequest) -> list[Row]:
    texts = request.texts or []
    if request.input_type == "request":
        # An embedding or a plain completion has texts and no messages.
        return request.structured_messages or [{"role": "user", "content": text} for text in texts]
    rows: list[Row] = [{"role": "assistant", "content": text} for text in texts]
    if request.tool_calls:
        rows.append({**(rows.pop() if rows else {"role": "assistant"}), "tool_calls": request.tool_calls})
    return rows


def _first_new(rows: Sequence[Sequence[Message]]) -> int:
    """Where the messages begin that the LLM has not answered."""
    roles = [read[-1].role for read in rows]
    turn = max((place for place, role in enumerate(roles) if role == "user"), default=0)
    first = max((place for place, role in enumerate(roles) if role in ("user", "tool")), default=0)
    while first > turn and roles[first - 1] != "assistant":
        first -= 1
    return first


def _given(definition: Definition, parameters: Row, is_trusted: bool) -> Row:
    """LiteLLM merges its clients' parameters into its owner's, so nothing tells who set one."""
    if parameters.get("concepts") and not is_trusted:
        raise ICEMError(
            "The gateway sent `concepts`, which any of its clients may have set. "
            "If you trust them all, serve with --trust-gateway."
        )
    given = definition.given(parameters.get("concepts"))
    for name in given.scores:
        if not isinstance(definition.concepts[name], GivenConcept):
            raise ICEMError(f"Through the gateway only `given` concepts can be set, and '{name}' is not one.")
    return {**given.scores, **given.values}


def _with_notes(rows: list[Row], notes: list[str]) -> list[Row]:
    """Many models take only one system message, so the notes join the one that is there."""
    if not notes:
        return rows
    note, first = "\n\n".join(notes), rows[0]
    if read_message(first)[0].role != "system":
        return [{"role": "system", "content": note}, *rows]
    if isinstance(content := first.get("content"), list):
        return [{**first, "content": [*content, {"type": "text", "text": note}]}, *rows[1:]]
    return [{**first, "content": f"{content}\n\n{note}" if content else note}, *rows[1:]]
