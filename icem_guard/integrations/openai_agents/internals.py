"""What the SDK has no public way to do. This is why its version has an upper bound."""

import sys
import weakref
from copy import copy
from traceback import walk_stack
from types import CellType, FunctionType
from typing import Any

from agents import Agent, FunctionTool, Handoff, RunConfig, Session


def runners_arguments() -> tuple[RunConfig | None, Session | None]:
    """The runner tells an agent neither, and both decide what must be guarded."""
    for frame, _ in walk_stack(sys._getframe()):
        if {"run_config", "session"} <= {*frame.f_code.co_varnames, *frame.f_code.co_cellvars}:
            given = frame.f_locals
            if isinstance(given.get("run_config"), RunConfig):
                return given["run_config"], given.get("session")
    return None, None


def agent_behind(part: object) -> Any:
    """Of a handoff or of `Agent.as_tool`. Any other has None."""
    if isinstance(part, Handoff):
        return part._agent_ref and part._agent_ref()
    return getattr(part, "_agent_instance", None)


def point_at(handoff: Handoff[Any, Any], agent: Agent[Any]) -> None:
    """A saved run finds its agent through this, and must not go on with the unguarded one."""
    handoff._agent_ref = weakref.ref(agent)


def with_agent(tool: FunctionTool, agent: Agent[Any]) -> FunctionTool:
    """The same tool, with all of its options, on another agent. `as_tool` keeps them in a closure."""
    invoker: Any = copy(tool.on_invoke_tool)
    run, old = invoker._invoke_tool_impl, agent_behind(tool)
    cells = tuple(CellType(agent) if cell.cell_contents is old else cell for cell in run.__closure__)
    invoker._invoke_tool_impl = FunctionType(run.__code__, run.__globals__, closure=cells)
    tool = copy(tool)
    tool.on_invoke_tool, tool._agent_instance = invoker, agent
    return copy(tool)  # A copy binds its invoker anew.
