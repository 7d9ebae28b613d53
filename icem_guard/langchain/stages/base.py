"""What the stages share: a judge, its memory, and notes in the system prompt."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, TypeAlias

from langchain.agents.middleware.types import AgentMiddleware, ModelCallResult, ModelRequest, ModelResponse
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import run_in_executor
from langgraph.errors import GraphInterrupt
from langgraph.runtime import Runtime

from icem_guard.guard.audit import Record
from icem_guard.guard.judge import Case, Decision, Judge, Memory
from icem_guard.guard.phrases import phrase
from icem_guard.guard.scenes import Stage
from icem_guard.langchain.memory import MEMORY, GuardState, State, recall, warn_if_forgetful
from icem_guard.langchain.review import Answer, ask_person
from icem_guard.langchain.streams import unstreamed

Request: TypeAlias = ModelRequest[Any]
Response: TypeAlias = ModelResponse[Any]
Update: TypeAlias = dict[str, Any] | None

# The kind of memory that holds a note which the model must not pass on to the user.
PRIVATE = "private"


class Hooks(AgentMiddleware[GuardState, Any, Any]):
    state_schema = GuardState
    stage: ClassVar[Stage]

    def __init__(self, name: str, judge: Judge, *, by_sentence: bool = False) -> None:
        self._name, self._judge, self._by_sentence = name, judge, by_sentence

    @property
    def name(self) -> str:
        return self._name

    def _key(self, kind: str, item: object = "") -> str:
        """A key of the thread's memory that is this guard's alone."""
        return f"{self.name}/{kind}/{item}"

    def _decide(self, text: str, state: State, context: object, **details: Any) -> Decision:
        """`state` holds the messages before `text`."""
        if self._judge.has_lasting_memory:
            warn_if_forgetful()
        case = Case(self.stage, text, state["messages"], recall(state), context=context, **details)
        return self._judge.judge(case)

    def _log(self, *records: Record) -> None:
        for record in records:
            self._judge.log(record, ensure_config()["configurable"].get("thread_id"))

    def _ask(self, question: dict[str, Any], record: Record, unlogged: Sequence[Record] = ()) -> Answer:
        """A step that pauses runs again when it resumes, so `unlogged` is written only on the way out."""
        try:
            answer = ask_person(question)
        except GraphInterrupt:
            self._log(*unlogged)
            raise
        self._log({**record, "action": answer.type})
        return answer

    def _hidden(
        self, config: RunnableConfig | None = None, listener: BaseCallbackHandler | None = None
    ) -> AbstractContextManager[None]:
        return unstreamed(config, listener) if self._judge.holds_back(self.stage) else nullcontext()

    def _refusal(self, message: str | None) -> str:
        return message or phrase(f"blocked_{self.stage}")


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
        return handler(self.steered(request))

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> ModelCallResult[Any]:
        return await handler(self.steered(request))

    def steered(self, request: Request) -> Request:
        notes = recall(request.state, self._key("note")).values()
        return with_notes(request, [*self._judge.lasting_notes(recall(request.state)), *notes])

    def _remember(self, decision: Decision) -> Memory:
        notes = {self._key("note", label): note for label, note in decision.steering.items()}
        return {**decision.memory, **notes}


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
