"""What guards remember about a thread. It is in the agent's state, so no other thread can see it."""

import warnings
from collections.abc import Mapping
from typing import Annotated, Any, NotRequired, TypeAlias

from langchain.agents.middleware.types import AgentState, PrivateStateAttr
from langchain_core.runnables import ensure_config

from icem_guard.guard.ruling.enforcer import Memory, updated

MEMORY = "icem_guard"

State: TypeAlias = Mapping[str, Any]
Update: TypeAlias = dict[str, Any] | None


class GuardState(AgentState[Any]):
    # LangGraph takes the last annotation for the reducer.
    icem_guard: NotRequired[Annotated[Memory, PrivateStateAttr, updated]]


def recall(state: State, prefix: str = "") -> Memory:
    return {key: value for key, value in (state.get(MEMORY) or {}).items() if key.startswith(prefix)}


def thread_id() -> object:
    return ensure_config()["configurable"].get("thread_id")


def outer_steps() -> list[str]:
    """The steps of other graphs that this agent runs inside."""
    return list(ensure_config()["configurable"].get("checkpoint_ns", "").split("|")[:-1])


def warn_if_forgetful() -> None:
    """An agent inside another graph starts afresh on each call, unless it has `checkpointer=True`."""
    # Such a graph's namespace has the id of the task that called it, which is new each time.
    if thread_id() is not None and any(":" in step for step in outer_steps()):
        warnings.warn(
            "This guarded agent runs inside another graph and keeps no state between turns, so `sticky` "
            "and `ever` cannot last beyond this one. Give create_agent checkpointer=True.",
            RuntimeWarning,
            stacklevel=1,
        )
