"""One middleware for a guard that has rules at several stages. It hands each hook to that stage's."""

from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from typing import Any

from langchain.agents.middleware.types import ModelCallResult, ToolCallRequest, hook_config
from langchain_core.runnables.config import run_in_executor
from langgraph.runtime import Runtime

from icem_guard.guard.rule_judge import RuleJudge
from icem_guard.guard.scenes import Stage
from icem_guard.langchain.memory import MEMORY, GuardState
from icem_guard.langchain.stages.base import Hooks, Request, Response, TurnHooks, Update
from icem_guard.langchain.stages.inputs import InputHooks
from icem_guard.langchain.stages.replies import ReplyHooks
from icem_guard.langchain.stages.tools import ToolCallHooks, ToolResultHooks
from icem_guard.langchain.tool_results import Result

STAGE_HOOKS: dict[Stage, type[Hooks]] = {
    hooks.stage: hooks for hooks in (InputHooks, ToolCallHooks, ToolResultHooks, ReplyHooks)
}


class AllStages(Hooks):
    _judge: RuleJudge

    @cached_property
    def _stages(self) -> dict[Stage, Hooks]:
        return {
            stage: hooks(f"{self.name}/{stage}", self._judge, by_sentence=self._by_sentence)
            for stage, hooks in STAGE_HOOKS.items()
            if self._judge.watches(stage)
        }

    @property
    def _before_the_model(self) -> list[TurnHooks]:
        return [hooks for hooks in self._stages.values() if isinstance(hooks, TurnHooks)]

    @property
    def _around_a_tool(self) -> list[Hooks]:
        """Innermost first, so that the call behind an approved result is not judged a second time."""
        return [self._stages[stage] for stage in ("tool_call", "tool_result") if stage in self._stages]

    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        updates = [hooks.before_agent(state, runtime) or {} for hooks in self._before_the_model]
        memory = {key: value for update in updates for key, value in update.get(MEMORY, {}).items()}
        changes = {key: value for update in updates for key, value in update.items()}
        return (changes | {MEMORY: memory} if memory else changes) or None

    async def abefore_agent(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        return await run_in_executor(None, self.before_agent, state, runtime)

    def wrap_model_call(
        self, request: Request, handler: Callable[[Request], Response]
    ) -> ModelCallResult[Any]:
        replies, steered = self._stages.get("reply"), self._steered(request)
        return replies.wrap_model_call(steered, handler) if replies else handler(steered)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> ModelCallResult[Any]:
        replies, steered = self._stages.get("reply"), self._steered(request)
        return await (replies.awrap_model_call(steered, handler) if replies else handler(steered))

    @hook_config(can_jump_to=["model", "end"])
    def after_model(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        replies = self._stages.get("reply")
        return replies.after_model(state, runtime) if replies else None

    async def aafter_model(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        return await run_in_executor(None, self.after_model, state, runtime)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        for hooks in self._around_a_tool:
            handler = partial(hooks.wrap_tool_call, handler=handler)
        return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        for hooks in self._around_a_tool:
            handler = partial(hooks.awrap_tool_call, handler=handler)
        return await handler(request)

    def _steered(self, request: Request) -> Request:
        for hooks in self._before_the_model:
            request = hooks.steered(request)
        return request


class AllStagesAskingAboutResults(AllStages):
    """Its steps jump to the tools, which an agent without tools cannot be built with."""

    @hook_config(can_jump_to=["tools"])
    def before_model(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        return self._stages["tool_result"].before_model(state, runtime)

    async def abefore_model(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        return await run_in_executor(None, self.before_model, state, runtime)

    after_agent, aafter_agent = before_model, abefore_model
