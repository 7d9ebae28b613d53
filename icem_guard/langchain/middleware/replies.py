"""Guards the model's reply inside the model's own step, so a refused draft never reaches the state.

A step that pauses runs again when it resumes, and the model would then write a reply other than the one
that was approved. So Ask keeps the draft in memory and pauses in the next step. An approved draft goes back
through the model's step, where other guards and middleware see it as if it had just been written.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, TypeAlias
from uuid import uuid4

from langchain.agents.middleware.types import (
    ExtendedModelResponse,
    ModelCallResult,
    ModelRequest,
    ModelResponse,
)
from langchain.agents.structured_output import StructuredOutputError
from langchain_core.messages import AIMessage, RemoveMessage, SystemMessage
from langchain_core.messages.ai import UsageMetadata, add_usage
from langgraph.types import Command

from icem_guard.guard.conversation.messages import STAGES
from icem_guard.guard.ruling.actions import Ask, Block
from icem_guard.guard.ruling.enforcer import Decision, Drafts, Enforcer, Memory
from icem_guard.guard.ruling.phrases import phrase
from icem_guard.langchain.messages import Purpose, mark, purpose_of
from icem_guard.langchain.middleware.drafts import Draft, usage_of, with_usage
from icem_guard.langchain.middleware.history import conversation, remember
from icem_guard.langchain.middleware.memory import MEMORY, State, Update, recall, thread_id
from icem_guard.langchain.middleware.review import ask_person
from icem_guard.langchain.middleware.sentences import SentenceRelease, is_streaming_messages
from icem_guard.langchain.streams import unstreamed

Request: TypeAlias = ModelRequest[Any]
Response: TypeAlias = ModelResponse[Any]

_APPROVED = "approved reply"


class ModelStep:
    """One step of the model, which may take several drafts. It is over once it has a `response`."""

    def __init__(self, enforcer: Enforcer, request: Request, by_sentence: bool) -> None:
        self._enforcer, self._request, self._kept = enforcer, request, recall(request.state)
        # A structured response has no sentences.
        self._by_sentence = by_sentence and enforcer.holds_back("reply") and not request.response_format
        self._drafts: Drafts | None = None
        self._release: SentenceRelease | None = None
        self._usage: UsageMetadata | None = None
        # What the model has just written, and LangChain's error if that does not fit the schema.
        self.written: Response = ModelResponse([])
        self._misfit: StructuredOutputError | None = None
        approved = self._kept.get(_APPROVED)
        self._memory: Memory = {_APPROVED: None} if approved else {}
        is_own = (
            approved and approved["by"] == enforcer.name and approved["follows"] == _last_id(request.state)
        )
        self.response: Response | None = ModelResponse(**approved["draft"]) if approved and is_own else None

    @contextmanager
    def next_draft(self) -> Iterator[Request]:
        enforcer, request = self._enforcer, self._request
        # A tool given as a dict is the provider's own, and its result comes inside the reply.
        has_results = any(isinstance(tool, dict) for tool in request.tools) and enforcer.holds_back(
            "tool_result"
        )
        self._release = (
            SentenceRelease(self._shown) if self._by_sentence and is_streaming_messages() else None
        )
        if self._drafts:  # An inner guard must now ask the model, and not hand over its approved draft again.
            state: Any = {**request.state, MEMORY: {**self._kept, _APPROVED: None}}
            request = request.override(state=state)
        is_hidden, self._misfit = has_results or enforcer.holds_back("reply"), None
        try:
            with unstreamed(listener=self._release) if is_hidden else nullcontext():
                yield _with_notes(request, enforcer.notes(self._kept, self._drafts))
        except StructuredOutputError as error:  # It quotes the draft, and may be handed to the user.
            self.written, self._misfit = ModelResponse([error.ai_message]), error

    def settle(self) -> None:
        enforcer, release, misfit = self._enforcer, self._release, self._misfit
        if usage := usage_of(self.written):
            self._usage = add_usage(self._usage, usage)
        response = with_usage(self.written, self._usage)
        draft = Draft(response, self._request.response_format is not None, failed=misfit is not None)
        is_judged = draft.messages and any(enforcer.watches(stage) for stage in STAGES if stage != "input")
        decision = self._decide(draft.messages) if is_judged else Decision("reply")
        try:
            response = draft.redacted(decision)
        except ValueError:
            decision = decision if decision.drafts else enforcer.blocked(decision)
        if misfit and not decision.drafts and (decision.stops or decision.changes):
            decision = enforcer.blocked(decision)
        if release and release.sent and decision.stops:  # What was sent cannot be taken back.
            decision = enforcer.blocked(decision)
        enforcer.log(decision.records, thread_id())
        self._memory |= decision.memory
        self._drafts = decision.drafts
        if misfit and not decision.stops:
            raise misfit
        if isinstance(decision.action, Block):
            self.response = ModelResponse([self._refusal(decision.says)])
        elif isinstance(decision.action, Ask):
            self.response = self._held(response, decision)
        elif not decision.drafts:
            self.response = self._finished(draft.response, response)

    def result(self) -> ModelCallResult[Any]:
        assert self.response is not None
        update: Command[Any] = Command(update={MEMORY: self._memory})
        return ExtendedModelResponse(self.response, update) if self._memory else self.response

    def _decide(self, messages: Sequence[object]) -> Decision:
        earlier, context = conversation(self._enforcer, self._request.state), self._request.runtime.context
        return self._enforcer.decide("reply", earlier, messages, self._kept, context, drafts=self._drafts)

    def _shown(self, text: str) -> str | None:
        decision = self._decide([("assistant", text)])
        return None if decision.stops else decision.text

    def _said(self, text: str, purpose: Purpose) -> AIMessage:
        return AIMessage(text, id=str(uuid4()), response_metadata=mark(purpose), usage_metadata=self._usage)

    def _refusal(self, words: str) -> AIMessage:
        if self._release and self._release.sent:
            return self._release.finish(words, self._said(self._release.sent + words, "substitute"))
        return self._said(words, "final" if self._request.response_format else "substitute")

    def _finished(self, written: Response, shown: Response) -> Response:
        release, (first, *others) = self._release, shown.result
        if not (release and release.sent and isinstance(first, AIMessage)):
            return shown
        rest = release.rest_of(written.result[0].text, first.text)
        return shown if rest is None else replace(shown, result=[release.finish(rest, first), *others])

    def _held(self, draft: Response, decision: Decision) -> Response:
        placeholder = self._said(phrase("held_reply"), "placeholder")
        self._memory[self._enforcer.key("reply", "held")] = {
            "placeholder": placeholder.id,
            "follows": _last_id(self._request.state),
            "draft": {"result": draft.result, "structured_response": draft.structured_response},
            "question": decision.question,
            "record": decision.records[-1],
        }
        return ModelResponse([placeholder])


def after_reply(enforcer: Enforcer, state: State) -> Update:
    """Asks about a reply that was held."""
    last = next((message for message in reversed(state["messages"]) if isinstance(message, AIMessage)), None)
    key, memory = enforcer.key("reply", "held"), remember(enforcer, state)
    held = recall(state).get(key)
    if last is None or held is None or held["placeholder"] != last.id:
        ends = {"jump_to": "end"} if last and purpose_of(last) == "final" else {}
        return {**({MEMORY: memory} if memory else {}), **ends} or None
    answer = ask_person(enforcer, held["question"], held["record"])
    removal, memory = RemoveMessage(held["placeholder"]), memory | {key: None}
    if answer.type != "approve":
        words = enforcer.refusal("reply", answer.message)
        substitute = AIMessage(words, response_metadata=mark(), usage_metadata=last.usage_metadata)
        return {MEMORY: memory, "messages": [removal, substitute], "jump_to": "end"}
    approved = {"by": enforcer.name, "follows": held["follows"], "draft": held["draft"]}
    return {MEMORY: {**memory, _APPROVED: approved}, "messages": [removal], "jump_to": "model"}


def _with_notes(request: Request, notes: Sequence[str]) -> Request:
    """The request with `notes` after the agent's own system prompt, whose blocks stay as they are."""
    if not notes:
        return request
    added, own = "\n\n".join(notes), request.system_message
    if own is None:
        return request.override(system_message=SystemMessage(added))
    block = {"type": "text", "text": f"\n\n{added}"}
    content = own.content + block["text"] if isinstance(own.content, str) else [*own.content, block]
    return request.override(system_message=own.model_copy(update={"content": content}))


def _last_id(state: State) -> str | None:
    return state["messages"][-1].id if state["messages"] else None
