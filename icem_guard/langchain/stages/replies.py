"""Guards the model's reply inside the model's own step, so a refused draft never reaches the state.

A step that pauses runs again when it resumes, and the model would then write a reply other than the one
that was approved. So Ask keeps the draft in memory and pauses in the next step. An approved draft goes back
through the model's step, where other guards and middleware see it as if it had just been written.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from langchain.agents.middleware.types import (
    ExtendedModelResponse,
    ModelCallResult,
    ModelResponse,
    hook_config,
)
from langchain_core.messages import AIMessage, RemoveMessage
from langchain_core.runnables.config import run_in_executor
from langgraph.runtime import Runtime
from langgraph.types import Command

from icem_guard.guard.actions import Ask, Block, Retry, Steer
from icem_guard.guard.judge import Memory
from icem_guard.guard.phrases import phrase, retry_note, steering_note
from icem_guard.guard.texts import nested_text
from icem_guard.langchain.memory import MEMORY, GuardState, State, recall
from icem_guard.langchain.messages import Purpose, mark, message_text, purpose_of
from icem_guard.langchain.stages.base import Hooks, Request, Response, Update, with_notes

_APPROVED = "approved reply"


@dataclass
class _Drafting:
    """One model step, which may take several drafts."""

    original: Request
    steering: list[str]
    retry_note: str | None = None
    retries: int = 0
    drafts: int = 0
    memory: Memory = field(default_factory=dict)

    def next_request(self) -> Request:
        request = with_notes(self.original, [*self.steering, *filter(None, [self.retry_note])])
        self.drafts += 1
        if self.drafts == 1:
            return request
        # An inner guard must now ask the model, and not hand over its approved draft again.
        state: Any = {**request.state, MEMORY: {**recall(request.state), _APPROVED: None}}
        return request.override(state=state)

    def finish(self, response: Response) -> ModelCallResult[Any]:
        spent = {_APPROVED: None} if recall(self.original.state).get(_APPROVED) else {}
        memory = {**spent, **self.memory}
        return ExtendedModelResponse(response, Command(update={MEMORY: memory})) if memory else response


class ReplyHooks(Hooks):
    def wrap_model_call(
        self, request: Request, handler: Callable[[Request], Response]
    ) -> ModelCallResult[Any]:
        drafting = _Drafting(request, self._guard.sticky_notes(recall(request.state)))
        response = self._approved(request.state)
        while response is None:
            with self._hidden():
                draft = handler(drafting.next_request())
            response = self._settle(drafting, draft)
        return drafting.finish(response)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> ModelCallResult[Any]:
        drafting = _Drafting(request, self._guard.sticky_notes(recall(request.state)))
        response = self._approved(request.state)
        while response is None:
            with self._hidden():
                draft = await handler(drafting.next_request())
            response = await run_in_executor(None, self._settle, drafting, draft)
        return drafting.finish(response)

    @hook_config(can_jump_to=["model", "end"])
    def after_model(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        last = next(
            (message for message in reversed(state["messages"]) if isinstance(message, AIMessage)), None
        )
        if last is None:
            return None
        if purpose_of(last) == "final":
            return {"jump_to": "end"}
        held = recall(state).get(self._key("held"))
        if held is None:
            return None
        forget = {self._key("held"): None}
        if held["placeholder"] != last.id:  # The user went on without waiting for the answer.
            return {MEMORY: forget}
        answer = self._ask(held["question"], held["record"])
        removal = RemoveMessage(held["placeholder"])
        if answer.type != "approve":
            substitute = AIMessage(self._refusal(answer.message), response_metadata=mark())
            return {MEMORY: forget, "messages": [removal, substitute], "jump_to": "end"}
        approved = {"by": self.name, "follows": held["follows"], "draft": held["draft"]}
        return {MEMORY: {**forget, _APPROVED: approved}, "messages": [removal], "jump_to": "model"}

    async def aafter_model(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        return await run_in_executor(None, self.after_model, state, runtime)

    def _approved(self, state: State) -> Response | None:
        approved = recall(state).get(_APPROVED)
        if approved and approved["by"] == self.name and approved["follows"] == _last_id(state):
            return ModelResponse(**approved["draft"])
        return None

    def _settle(self, drafting: _Drafting, draft: Response) -> Response | None:
        """What the step returns, or None to have the model write again."""
        text, request = _reply_text(draft), drafting.original
        if text is None:
            return draft
        ruling = self._judge(text, request.state, retries=drafting.retries, steered=bool(drafting.steering))
        self._log(ruling.record)
        drafting.memory.update(ruling.memory)
        match ruling.action:
            case Steer(instruction):
                drafting.steering.append(steering_note("reply", ruling.finding, instruction))
                return None
            case Retry(instruction):
                drafting.retries += 1
                drafting.retry_note = retry_note("reply", ruling.finding, instruction, drafting.retries)
                return None
            case Block(message):
                return _said(self._refusal(message), "final" if request.response_format else "substitute")
            case Ask():
                placeholder = _said(phrase("held_reply"), "placeholder")
                drafting.memory[self._key("held")] = {
                    "placeholder": placeholder.result[0].id,
                    "follows": _last_id(request.state),
                    "draft": {"result": draft.result, "structured_response": draft.structured_response},
                    "question": self._guard.question(ruling, text),
                    "record": ruling.record,
                }
                return placeholder
        return draft


def _said(text: str, purpose: Purpose) -> Response:
    return ModelResponse([AIMessage(text, id=str(uuid4()), response_metadata=mark(purpose))])


def _last_id(state: State) -> str | None:
    return state["messages"][-1].id if state["messages"] else None


def _reply_text(response: Response) -> str | None:
    """None where there is no reply to judge: only tool calls, or another guard's message."""
    written = [
        message for message in response.result if isinstance(message, AIMessage) and not purpose_of(message)
    ]
    if not written:
        return None
    texts = [message_text(message) for message in written]
    calls = [call for message in written for call in message.tool_calls]
    if response.structured_response is not None:
        # A structured response travels as a tool call, which LangChain answers in this same step.
        answered = {getattr(message, "tool_call_id", None) for message in response.result}
        texts += [nested_text(call["args"]) for call in calls if call["id"] in answered]
    text = "\n".join(filter(str.strip, texts))
    return None if not text and (calls or any(message.invalid_tool_calls for message in written)) else text
