"""What guards remember about a thread. It is in the agent's state, so no other thread can see it."""

from collections.abc import Mapping
from typing import Annotated, Any, NotRequired, TypeAlias

from langchain.agents.middleware.types import AgentState, PrivateStateAttr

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
