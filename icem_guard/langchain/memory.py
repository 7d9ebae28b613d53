"""What guards remember about a thread. It is in the agent's state, so no other thread can see it."""

import warnings
from collections.abc import Mapping
from typing import Annotated, Any, NotRequired, TypeAlias

from langchain.agents.middleware.types import AgentState, PrivateStateAttr
from langchain_core.runnables import ensure_config

from icem_guard.guard.judge import Memory

MEMORY = "icem_guard"

State: TypeAlias = Mapping[str, Any]


def _merge(kept: Memory, changes: Memory | None) -> Memory:
    """None as a value forgets that key, and None as the whole update forgets everything."""
    if changes is None:
        return {}
    return {key: value for key, value in {**kept, **changes}.items() if value is not None}


class GuardState(AgentState[Any]):
    # LangGraph takes the last annotation for the reducer.
    icem_guard: NotRequired[Annotated[Memory, PrivateStateAttr, _merge]]


def recall(state: State, prefix: str = "") -> Memory:
    return {key: value for key, value in (state.get(MEMORY) or {}).items() if key.startswith(prefix)}


def warn_if_forgetful() -> None:
    """An agent inside another graph starts afresh on each call, unless it has `checkpointer=True`."""
    settings = ensure_config()["configurable"]
    # Such a graph's namespace has the id of the task that called it, which is new each time.
    *outer, _ = settings.get("checkpoint_ns", "").split("|")
    if settings.get("thread_id") is not None and any(":" in graph for graph in outer):
        warnings.warn(
            "This guarded agent runs inside another graph and keeps no state between turns, so `sticky` "
            "and `ever` cannot last beyond this one. Give create_agent checkpointer=True.",
            RuntimeWarning,
            stacklevel=1,
        )
