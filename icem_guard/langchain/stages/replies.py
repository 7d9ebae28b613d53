"""Guards the model's reply inside the model's own step, so a refused draft never reaches the state.

A step that pauses runs again when it resumes, and the model would then write a reply other than the one
that was approved. So Ask keeps the draft in memory and pauses in the next step. An approved draft goes back
through the model's step, where other guards and middleware see it as if it had just been written.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from uuid import uuid4

from langchain.agents.middleware.types import (
    ExtendedModelResponse,
    ModelCallResult,
    ModelResponse,
    hook_config,
)
from langchain_core.messages import AIMessage, RemoveMessage
from langchain_core.messages.ai import UsageMetadata, add_usage
from langchain_core.runnables.config import run_in_executor
from langgraph.runtime import Runtime
from langgraph.types import Command

from icem_guard.guard.actions import Ask, Block, Redact, Retry, Steer, final_action
from icem_guard.guard.judge import Decision, Memory, Tried, question_for
from icem_guard.guard.phrases import phrase, retry_note
from icem_guard.guard.texts import Edit
from icem_guard.langchain.drafts import Draft, usage_of, with_usage
from icem_guard.langchain.memory import MEMORY, GuardState, State, recall
from icem_guard.langchain.messages import Purpose, mark, purpose_of
from icem_guard.langchain.sentences import SentenceRelease, is_streaming_messages
from icem_guard.langchain.stages.base import PRIVATE, Hooks, Request, Response, Update, with_notes

_APPROVED = "approved reply"


@dataclass
class _Drafting:
    """One model step, which may take several drafts."""

    original: Request
    steering: list[str]
    tried: Tried
    retry_note: str | None = None
    drafts: int = 0
    usage: UsageMetadata | None = None
    memory: Memory = field(default_factory=dict)

    def next_request(self) -> Request:
        request = with_notes(self.original, [*self.steering, *filter(None, [self.retry_note])])
        self.drafts += 1
        if self.drafts == 1:
            return request
        # An inner guard must now ask the model, and not hand over its approved draft again.
        state: Any = {**request.state, MEMORY: {**recall(request.state), _APPROVED: None}}
        return request.override(state=state)

    def counted(self, response: Response) -> Response:
        """The response, with the tokens of the drafts before it added to its own."""
        if usage := usage_of(response):
            self.usage = add_usage(self.usage, usage)
        return with_usage(response, self.usage)

    def said(self, text: str, purpose: Purpose) -> AIMessage:
        return AIMessage(text, id=str(uuid4()), response_metadata=mark(purpose), usage_metadata=self.usage)

    def steer(self, decision: Decision) -> None:
        self.steering += decision.steering.values()
        self.tried = self.tried._replace(steered=True)

    def retry(self, decision: Decision, action: Retry) -> None:
        tried, count = self.tried, self.tried.retries + 1
        self.retry_note = retry_note("reply", decision.finding, action.instruction, count)
        notes = [*tried.notes, (self.retry_note, action.instruction or "")]
        self.tried = Tried(count, tried.steered, tried.labels | decision.labels, notes, action)

    def finish(self, response: Response) -> ModelCallResult[Any]:
        spent = {_APPROVED: None} if recall(self.original.state).get(_APPROVED) else {}
        memory = {**spent, **self.memory}
        return ExtendedModelResponse(response, Command(update={MEMORY: memory})) if memory else response


class ReplyHooks(Hooks):
    stage = "reply"

    def wrap_model_call(
        self, request: Request, handler: Callable[[Request], Response]
    ) -> ModelCallResult[Any]:
        drafting, response = self._start(request), self._approved(request.state)
        while response is None:
            release = self._release(drafting)
            with self._hidden(listener=release):
                draft = handler(drafting.next_request())
            response = self._settle(drafting, draft, release)
        return drafting.finish(response)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> ModelCallResult[Any]:
        drafting, response = self._start(request), self._approved(request.state)
        while response is None:
            release = self._release(drafting)
            with self._hidden(listener=release):
                draft = await handler(drafting.next_request())
            response = await run_in_executor(None, self._settle, drafting, draft, release)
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
            substitute = AIMessage(
                self._refusal(answer.message), response_metadata=mark(), usage_metadata=last.usage_metadata
            )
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

    def _start(self, request: Request) -> _Drafting:
        memory = recall(request.state)
        steering = self._judge.lasting_notes(memory)
        notes = [note for key, note in memory.items() if note and f"/{PRIVATE}/" in key]
        held_back = self._judge.holds_back("reply")
        return _Drafting(request, steering, Tried(steered=bool(steering), notes=notes if held_back else ()))

    def _release(self, drafting: _Drafting) -> SentenceRelease | None:
        wanted = self._by_sentence and self._judge.holds_back("reply") and is_streaming_messages()
        # A structured response has no sentences.
        if not wanted or drafting.original.response_format:
            return None
        return SentenceRelease(partial(self._passes, drafting))

    def _decide_on(self, text: str, drafting: _Drafting) -> Decision:
        request = drafting.original
        return self._decide(text, request.state, request.runtime.context, tried=drafting.tried)

    def _passes(self, drafting: _Drafting, text: str) -> Sequence[Edit] | None:
        decision = self._decide_on(text, drafting)
        return decision.edits if isinstance(decision.action, Redact | None) else None

    def _settle(
        self, drafting: _Drafting, response: Response, release: SentenceRelease | None
    ) -> Response | None:
        """What the step returns, or None to have the model write again."""
        draft = Draft(drafting.counted(response))
        if (text := draft.text) is None:
            return draft.response
        decision = self._decide_on(text, drafting)
        try:
            response = draft.redacted(decision.edits)
        except ValueError:
            decision = _as_block(decision) if isinstance(decision.action, Redact | Ask) else decision
        if release and release.sent and not isinstance(decision.action, Redact | None):
            decision = _as_block(decision)
        self._log(decision.record)
        drafting.memory.update(decision.memory)
        match decision.action:
            case Steer():
                drafting.steer(decision)
                return None
            case Retry() as action:
                drafting.retry(decision, action)
                return None
            case Block(message):
                return ModelResponse([self._blocked(drafting, self._refusal(message), release)])
            case Ask():
                return self._held(drafting, response, question_for(decision, text), decision)
        if release and release.sent and (rest := release.rest_of(text, decision.edits)) is not None:
            first, *others = response.result
            if isinstance(first, AIMessage):
                return replace(response, result=[release.finish(rest, first), *others])
        return response

    def _blocked(self, drafting: _Drafting, refusal: str, release: SentenceRelease | None) -> AIMessage:
        if release and release.sent:
            return release.finish(refusal, drafting.said(release.sent + refusal, "substitute"))
        return drafting.said(refusal, "final" if drafting.original.response_format else "substitute")

    def _held(
        self, drafting: _Drafting, draft: Response, question: dict[str, Any], decision: Decision
    ) -> Response:
        placeholder = drafting.said(phrase("held_reply"), "placeholder")
        drafting.memory[self._key("held")] = {
            "placeholder": placeholder.id,
            "follows": _last_id(drafting.original.state),
            "draft": {"result": draft.result, "structured_response": draft.structured_response},
            "question": question,
            "record": decision.record,
        }
        return ModelResponse([placeholder])


def _as_block(decision: Decision) -> Decision:
    """For a reply that can be neither mended nor taken back."""
    ending = final_action(decision.action)
    block = ending if isinstance(ending, Block) else Block()
    return decision._replace(action=block, record={**decision.record, "action": "block"})


def _last_id(state: State) -> str | None:
    return state["messages"][-1].id if state["messages"] else None
