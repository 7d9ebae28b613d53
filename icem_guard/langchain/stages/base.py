"""What the stages share: a guard, its memory, and notes in the system prompt."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

from langchain.agents.middleware.types import AgentMiddleware, ModelCallResult, ModelRequest, ModelResponse
from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import run_in_executor
from langgraph.errors import GraphInterrupt
from langgraph.runtime import Runtime

from icem_guard.guard.actions import Steer
from icem_guard.guard.audit import Record
from icem_guard.guard.judge import Memory, Ruling, StageGuard
from icem_guard.guard.phrases import phrase, steering_note
from icem_guard.langchain.memory import MEMORY, GuardState, State, recall
from icem_guard.langchain.messages import as_said
from icem_guard.langchain.review import Answer, ask_person
from icem_guard.langchain.streams import unstreamed

Request: TypeAlias = ModelRequest[Any]
Response: TypeAlias = ModelResponse[Any]
Update: TypeAlias = dict[str, Any] | None


class Hooks(AgentMiddleware[GuardState, Any, Any]):
    state_schema = GuardState
    _guard: StageGuard

    def _key(self, kind: str, item: object = "") -> str:
        """A key of the thread's memory that is this guard's alone."""
        return f"{self.name}/{kind}/{item}"

    def _judge(self, text: str, state: State, **tried: Any) -> Ruling:
        """`state` holds the messages before `text`. Only those that the guard asks for are read."""
        return self._guard.judge(text, map(as_said, reversed(state["messages"])), recall(state), **tried)

    def _log(self, *records: Record) -> None:
        for record in records:
            self._guard.log(record, ensure_config()["configurable"].get("thread_id"))

    def _ask(self, question: dict[str, Any], record: Record, unlogged: Sequence[Record] = ()) -> Answer:
        """A step that pauses runs again when it resumes, so `unlogged` is written only on the way out."""
        try:
            answer = ask_person(question)
        except GraphInterrupt:
            self._log(*unlogged)
            raise
        self._log({**record, "action": answer.type})
        return answer

    def _hidden(self, config: RunnableConfig | None = None) -> AbstractContextManager[None]:
        return nullcontext() if self._guard.shadow else unstreamed(config)

    def _refusal(self, message: str | None) -> str:
        return message or phrase(f"blocked_{self._guard.stage}")


class TurnHooks(Hooks):
    """For a stage that comes before a model call: what it notes lasts until the user's next turn."""

    def before_agent(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        forgotten = dict.fromkeys(recall(state, f"{self.name}/"))
        return {MEMORY: forgotten} if forgotten else None

    async def abefore_agent(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        return await run_in_executor(None, self.before_agent, state, runtime)

    def wrap_model_call(
        self, request: Request, handler: Callable[[Request], Response]
    ) -> ModelCallResult[Any]:
        return handler(self._steered(request))

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> ModelCallResult[Any]:
        return await handler(self._steered(request))

    def _remember(self, ruling: Ruling) -> Memory:
        if not isinstance(ruling.action, Steer):
            return ruling.memory
        note = steering_note(self._guard.stage, ruling.finding, ruling.action.instruction)
        return {**ruling.memory, self._key("note", ruling.record["label"]): note}

    def _steered(self, request: Request) -> Request:
        notes = recall(request.state, self._key("note")).values()
        return with_notes(request, [*self._guard.sticky_notes(recall(request.state)), *notes])


def with_notes(request: Request, notes: Sequence[str]) -> Request:
    """The request with `notes` after the agent's own system prompt, whose blocks stay as they are."""
    if not notes:
        return request
    added, own = "\n\n".join(dict.fromkeys(notes)), request.system_message
    if own is None:
        return request.override(system_message=SystemMessage(added))
    content = (
        f"{own.content}\n\n{added}"
        if isinstance(own.content, str)
        else [*own.content, {"type": "text", "text": f"\n\n{added}"}]
    )
    return request.override(system_message=own.model_copy(update={"content": content}))
