"""Guards a tool call before it runs, and its result before the model reads it.

Each of several parallel calls comes here by itself. One that is stopped still gets a ToolMessage, since
providers refuse a history in which a call has no answer. Asking about a result pauses in a later step, or
resuming would run the tool again.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any
from uuid import uuid4

from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, ToolCall, ToolMessage
from langgraph.errors import GraphBubbleUp

from icem_guard.guard.conversation.messages import Call, Stage
from icem_guard.guard.ruling.actions import Ask
from icem_guard.guard.ruling.enforcer import Decision, Enforcer, Memory
from icem_guard.guard.ruling.phrases import phrase
from icem_guard.langchain.messages import Purpose, mark, purpose_of
from icem_guard.langchain.middleware.history import HISTORY, conversation, remember, rows_of
from icem_guard.langchain.middleware.memory import MEMORY, State, Update, recall, thread_id
from icem_guard.langchain.middleware.review import Answer, UnclearAnswer, ask_person
from icem_guard.langchain.middleware.tool_results import (
    Result,
    messages_of,
    updates_of,
    with_memory,
    with_messages,
)
from icem_guard.langchain.middleware.tool_watcher import ToolWatcher
from icem_guard.langchain.streams import unstreamed

# Where HumanInTheLoopMiddleware keeps a reviewer's edits, by call id, until it applies them.
_EDITS = "hitl_edited_tool_calls"


class ToolStep:
    """One call. `outcome` is what the tool gave, or what stands in its place."""

    def __init__(self, enforcer: Enforcer, request: ToolCallRequest) -> None:
        self._enforcer, self._request, self._kept = enforcer, request, recall(request.state)
        self._memory = remember(enforcer, request.state)
        self._watcher = ToolWatcher(self._allows)
        self.outcome: Result | None = None
        self._error: Exception | None = None
        self._is_settled = False
        messages, asked = request.state["messages"], request.tool_call
        self._place = next(
            (at for at in reversed(range(len(messages))) if isinstance(messages[at], AIMessage)), None
        )
        self._calls = messages[self._place].tool_calls if self._place is not None else []
        self._call = _call_of(self._edited(asked) if asked in self._calls else asked)

    def start(self) -> bool:
        """Whether the tool may run."""
        key = self._enforcer.key("tool_result", "released", self._call.id)
        if (reviewed := self._kept.get(key)) is not None:
            self.outcome, self._is_settled, self._memory[key] = reviewed, True, None
            return False
        if (call := self._judged(self._call)) and call != self._call:
            self._request = self._request.override(
                tool_call={**self._request.tool_call, "args": call.arguments}
            )
            self._call = call
        return call is not None

    @contextmanager
    def running(self) -> Iterator[ToolCallRequest]:
        config = self._request.runtime.config
        hidden = unstreamed(config) if self._enforcer.holds_back("tool_result") else nullcontext()
        try:
            with hidden, self._watcher.watching(config):
                yield self._request
        except (GraphBubbleUp, UnclearAnswer):
            raise
        except Exception as error:
            self._error = error

    def finish(self) -> Result:
        if self._error is not None:
            self._judge_error(self._error)
        elif self.outcome is not None and not self._is_settled and self._enforcer.watches("tool_result"):
            self._judge_result(self.outcome)
        assert self.outcome is not None
        return with_memory(self.outcome, self._memory | self._rows(self.outcome))

    def _edited(self, call: ToolCall) -> Any:
        return {**call, **(self._request.state.get(_EDITS) or {}).get(call["id"], {})}

    def _allows(self, name: str, arguments: Any) -> bool:
        """The tool is about to start. Middleware that is listed after the guard may have changed the call."""
        call = Call.of(name, arguments, self._call.id)
        if call != self._call:
            self._call = call
            return self._judged(call, can_change=False) is not None
        return True

    def _judged(self, call: Call, can_change: bool = True) -> Call | None:
        """The call as it may run, or None with an outcome in its place."""
        enforcer, state = self._enforcer, self._request.state
        if not enforcer.watches("tool_call"):
            return call
        maker = AIMessage("") if self._place is None else state["messages"][self._place]
        maker = maker.model_copy(update={"tool_calls": list(map(self._edited, self._calls))})
        earlier, context = conversation(enforcer, state, self._place), self._request.runtime.context
        decision = enforcer.decide("tool_call", earlier, [maker], self._kept, context, call=call)
        if not can_change and decision.call != call and (decision.question or not decision.stops):
            decision = enforcer.blocked(decision)  # It is too late to redact it.
        self._memory |= decision.memory
        if isinstance(decision.action, Ask):
            answer = ask_person(enforcer, decision.question, decision.records[-1], decision.records)
            self.outcome = _reviewed(enforcer, "tool_call", self._request.tool_call, answer)
        else:
            enforcer.log(decision.records, thread_id())
            self.outcome = _answer(self._request.tool_call, decision.says) if decision.stops else None
        return None if self.outcome else decision.call

    def _decide_on(self, messages: list[BaseMessage]) -> tuple[Decision, list[BaseMessage]]:
        """The decision, and the messages as it leaves them."""
        enforcer, request = self._enforcer, self._request
        results = [
            {
                "role": "tool",
                "tool_call_id": self._call.id,
                "content": each.content,
                "status": getattr(each, "status", None),
            }
            for each in messages or [AIMessage("")]
        ]
        earlier = conversation(enforcer, request.state)
        decision = enforcer.decide(
            "tool_result", earlier, results, self._kept, request.runtime.context, call=self._call
        )
        enforcer.log(decision.records, thread_id())
        self._memory |= decision.memory
        pairs = zip(messages, decision.redacted(results), strict=False)
        return decision, [
            message.model_copy(update={"content": fields["content"]}) for message, fields in pairs
        ]

    def _judge_result(self, result: Result) -> None:
        known = {message.id for message in self._request.state["messages"]}
        added = [message for message in messages_of(result) if message.id not in known]
        if added and all(map(purpose_of, added)):
            return
        decision, shown = self._decide_on(added)
        self._deliver(decision, with_messages(result, added, shown) if decision.changes else result)

    def _judge_error(self, error: Exception) -> None:
        """Outer middleware may hand an error's text to the model. A harmless one goes on to it."""
        if not self._enforcer.watches("tool_result") or not str(error).strip():
            raise error
        call = self._request.tool_call
        failure = ToolMessage(str(error), tool_call_id=call["id"], name=call["name"], status="error")
        decision, (shown,) = self._decide_on([failure])
        if not decision.stops and not decision.changes:
            raise error
        assert isinstance(shown, ToolMessage)
        self._deliver(decision, shown)

    def _deliver(self, decision: Decision, result: Result) -> None:
        call, self.outcome = self._request.tool_call, result
        # A stopped tool's changes to the state go with it. Those of inner guards stay, less their copy of it.
        inner = {key: value for update in updates_of(result) for key, value in update.get(MEMORY, {}).items()}
        copies = (
            {f"/{message.id}" for message in messages_of(result)}
            if decision.stops or decision.changes
            else set()
        )
        self._memory = {**inner, **self._memory}
        self._memory |= {
            key: None for key in inner if key.startswith(HISTORY) and key.endswith(tuple(copies))
        }
        if isinstance(decision.action, Ask):
            self.outcome = placeholder = _answer(call, phrase("held_tool_result"), "placeholder")
            held = {
                "call": call,
                "result": result,
                "record": decision.records[-1],
                "question": decision.question,
            }
            self._memory[self._enforcer.key("tool_result", "held", placeholder.id)] = held
        elif decision.stops:
            self.outcome = _answer(call, decision.says)

    def _rows(self, result: Result) -> Memory:
        """For the guard's account of the thread, the call as it ran and the result as the tool gave it."""
        call, gave = self._call, self._watcher.output
        own = [m for m in messages_of(result) if isinstance(m, ToolMessage) and m.tool_call_id == call.id]
        if not own or not self._enforcer.definition.looks_back:
            return {}
        message, was_changed = own[0], call not in map(_call_of, self._calls)
        message.id = message.id or str(uuid4())
        # The reviewing middleware puts a notice of its edit before the result.
        if was_changed and isinstance(gave, ToolMessage) and gave.text and gave.text in message.text:
            message = message.model_copy(update={"content": gave.content})
        return rows_of(self._enforcer, message, call.name, call if was_changed else None)


def after_results(enforcer: Enforcer, state: State) -> Update:
    """Asks about a result that was held. If approved, it goes back through the tools' step."""
    memory = recall(state)
    for message in reversed(state["messages"]):
        if isinstance(message, AIMessage):
            break
        if held := memory.get(key := enforcer.key("tool_result", "held", message.id)):
            answer = ask_person(enforcer, held["question"], held["record"])
            result = _reviewed(enforcer, "tool_result", held["call"], answer) or held["result"]
            changes = {key: None, enforcer.key("tool_result", "released", held["call"]["id"]): result}
            return {MEMORY: changes, "messages": [RemoveMessage(str(message.id))], "jump_to": "tools"}
    return None


def _call_of(call: ToolCall) -> Call:
    return Call.of(call["name"], call["args"], call["id"])


def _reviewed(enforcer: Enforcer, stage: Stage, call: ToolCall, answer: Answer) -> ToolMessage | None:
    if answer.type == "reject":
        return _answer(call, enforcer.refusal(stage, answer.message))
    return _answer(call, answer.message).model_copy(update={"status": "success"}) if answer.message else None


def _answer(call: ToolCall, text: str, purpose: Purpose = "substitute") -> ToolMessage:
    return ToolMessage(
        text,
        id=str(uuid4()),
        tool_call_id=call["id"],
        name=call["name"],
        status="error",
        response_metadata=mark(purpose),
    )
