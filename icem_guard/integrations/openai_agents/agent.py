"""A guarded copy of an agent, and of each agent that it can reach."""

from copy import copy
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from agents import Agent, FunctionTool, Handoff, RunContextWrapper, Tool, handoff

from icem_guard.errors import ICEMError
from icem_guard.guard.guard import Guard, GuardSource
from icem_guard.guard.logs.audit import AuditTarget
from icem_guard.guard.ruling.enforcer import Enforcer
from icem_guard.integrations.openai_agents import internals
from icem_guard.integrations.openai_agents.model import GuardedModel
from icem_guard.integrations.openai_agents.runs import Run, current
from icem_guard.integrations.openai_agents.tools import ErrorWatcher, watched

Context = TypeVar("Context")
# Each agent and its guarded copy, by the agent's id. Handoffs may go round in a circle.
Copies = dict[int, tuple[Agent[Any], Agent[Any]]]


def guarded(
    agent: Agent[Context],
    guard: GuardSource,
    audit: AuditTarget | None = None,
    shadow: bool = False,
    *,
    audit_text: bool = False,
) -> Agent[Context]:
    """A copy of the agent that obeys the guard, as do the agents that it hands off to or uses as tools.

    Args:
        agent: It is left as it is.
        guard: A Guard, or a name, folder or file that `Guard.load` takes.
        audit: A JSON Lines file to append each decision to, or a function to call with it.
        shadow: Record what would be done, and do nothing.
        audit_text: Store the text with each decision, so that the log can be replayed.
    """
    if isinstance(agent, GuardedAgent):
        raise ICEMError(f"The agent '{agent.name}' has a guard already. Put all of its rules in one file.")
    definition = Guard.load(guard).definition
    enforcer = Enforcer(definition, definition.name, audit=audit, audit_text=audit_text, shadow=shadow)
    return _guarded(agent, enforcer, {})


def _guarded(agent: Agent[Any], enforcer: Enforcer, copies: Copies) -> Agent[Any]:
    if isinstance(agent, GuardedAgent):
        return agent
    if type(agent) is not Agent:
        raise ICEMError(f"Only a plain Agent can be guarded. A {type(agent).__name__} may act in other ways.")
    if id(agent) not in copies:
        given = {each.name: getattr(agent, each.name) for each in fields(Agent)}
        # Settings that were left out follow the model's name, which the guard's model hides.
        given["model_settings"] = replace(agent.model_settings)
        own = GuardedAgent(**given, enforcer=enforcer, copies=copies)
        copies[id(agent)] = agent, own
        own.guard_parts()
    return copies[id(agent)][1]


@dataclass(kw_only=True, eq=False)
class GuardedAgent(Agent[Any]):
    enforcer: Enforcer = field(repr=False)
    copies: Copies = field(repr=False)

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        """The runner calls this before each step, and before it resumes."""
        self.guard_parts()
        config, session = internals.runners_arguments()
        if config and config.model is not None:
            raise ICEMError("RunConfig(model=...) would take the guard's place. Give the agent its model.")
        run = Run.of(self.enforcer, run_context)
        run.config, run.session = config or run.config, session or run.session
        current.set(run)
        return [watched(self._function(tool), run) for tool in await super().get_all_tools(run_context)]

    def guard_parts(self) -> None:
        """Also those that were added later, or given to `clone`."""
        if not isinstance(self.model, GuardedModel):
            self.model = GuardedModel(self.model)
        if self.prompt is not None:
            raise ICEMError(f"The agent '{self.name}' has a stored prompt, whose tools a guard cannot see.")
        for server in self.mcp_servers:
            ErrorWatcher.join(server)
        self.handoffs = [self._handoff(each) for each in self.handoffs]
        tools: list[Tool] = [self._tool(self._function(each)) for each in self.tools]
        if any(new is not old for new, old in zip(tools, self.tools, strict=True)):
            self.tools = tools

    def _function(self, tool: Tool) -> FunctionTool:
        if not isinstance(tool, FunctionTool):
            raise ICEMError(
                f"The agent '{self.name}' has a {type(tool).__name__}, which runs where a guard cannot stop "
                "it. Use a function tool or an MCP server in its place."
            )
        return tool

    def _tool(self, tool: FunctionTool) -> FunctionTool:
        inner = internals.agent_behind(tool)
        if inner is None or isinstance(inner, GuardedAgent):
            return tool
        return internals.with_agent(tool, _guarded(inner, self.enforcer, self.copies))

    def _handoff(self, given: Agent[Any] | Handoff[Any, Any]) -> Handoff[Any, Any]:
        own = given if isinstance(given, Handoff) else handoff(given)
        if isinstance(own.on_invoke_handoff, _Transfer):
            return own
        new, transfer = copy(own), _Transfer(own, self.enforcer, self.copies)
        new.on_invoke_handoff, new.failure_error_function = transfer, transfer.explain
        if target := internals.agent_behind(own):
            internals.point_at(new, _guarded(target, self.enforcer, self.copies))
        return new


class _Stopped(Exception):
    """Its message is what the model is told."""


@dataclass
class _Transfer:
    """To the model a handoff is a call, and rules hold for it as for any other."""

    own: Handoff[Any, Any]
    enforcer: Enforcer
    copies: Copies

    async def __call__(self, context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
        run = Run.of(self.enforcer, context)
        ids = [id for id, call in run.unstarted.items() if call.name == self.own.tool_name]
        refusal = run.verdicts[ids[0]].get("says") if ids else self.enforcer.refusal("tool_call")
        if refusal and not self.enforcer.shadow:
            raise _Stopped(refusal)
        target = await self.own.on_invoke_handoff(context, arguments)
        run.was_handed_off = True
        for id in ids[:1]:
            del run.unstarted[id]
        # An agent that is made for this one handoff is not kept.
        return _guarded(target, self.enforcer, {**self.copies})

    def explain(self, context: RunContextWrapper[Any], error: Exception) -> Any:
        if isinstance(error, _Stopped):
            return str(error)
        if self.own.failure_error_function is None:
            raise error
        return self.own.failure_error_function(context, error)
