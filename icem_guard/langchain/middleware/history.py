"""A guard's own account of a thread, which outlasts a summary, a trim and a restart.

It is in the thread's memory, a row for each message. While the state has a message, the guard reads it there.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from icem_guard.errors import ICEMError
from icem_guard.guard.conversation.messages import MARK, Call
from icem_guard.guard.conversation.reader import read_message
from icem_guard.guard.ruling.enforcer import Enforcer, Memory
from icem_guard.guard.ruling.thread import as_kept
from icem_guard.langchain.messages import purpose_of
from icem_guard.langchain.middleware.memory import State, outer_steps, recall

HISTORY = "history/"


def conversation(
    enforcer: Enforcer, state: State, end: int | None = None, *, at_start: bool = False
) -> list[object]:
    """All that came before the state's message at `end`. `at_start` is for before the agent's first step."""
    kept, messages = _kept(enforcer, state), state["messages"]
    present = dict(zip((m.id for m in messages), as_written(enforcer, state, at_start), strict=True))
    later = {message.id for message in messages[end:]} if end is not None else set()
    whole = [
        each
        for key, rows in kept.items()
        if key not in later
        # The state has the call as the model wrote it, and the row as it ran.
        for each in ([present[key]] if key in present and "ran" not in rows[0] else rows)
    ]
    return [*whole, *(message for key, message in present.items() if key not in kept and key not in later)]


def as_written(enforcer: Enforcer, state: State, at_start: bool) -> list[BaseMessage]:
    """The state's messages, with a mark on each that stands as the user's and that no person wrote."""
    kept, messages = _kept(enforcer, state), list(state["messages"])
    known = [place for place, message in enumerate(messages) if message.id in kept]
    is_a_tool = any(step.partition(":")[0] == "tools" for step in outer_steps())
    for place, message in enumerate(messages):
        if not isinstance(message, HumanMessage):
            continue
        if message.id in kept:
            is_relayed = "additional_kwargs" in kept[message.id][-1]
        else:  # A person's message comes after all that the guard has seen, and a summary takes its place.
            is_relayed = place < known[-1] if known else bool(kept) and not at_start
        if is_relayed or is_a_tool:
            messages[place] = message.model_copy(update={"additional_kwargs": {"lc_source": MARK}})
    return messages


def remember(enforcer: Enforcer, state: State, *, at_start: bool = False) -> Memory:
    """The update that takes in what is new, and each of the user's messages that has changed."""
    if not enforcer.definition.looks_back:
        return {}
    kept = _kept(enforcer, state)
    tools = {call["id"]: call["name"] for m in state["messages"] for call in getattr(m, "tool_calls", ())}
    return {
        key: rows
        for message in as_written(enforcer, state, at_start)
        if message.id not in kept or isinstance(message, HumanMessage)
        for key, rows in rows_of(
            enforcer, message, tools.get(getattr(message, "tool_call_id", None), "")
        ).items()
        if rows != kept.get(message.id)
    }


def rows_of(enforcer: Enforcer, message: BaseMessage, tool: str, ran: Call | None = None) -> Memory:
    """`ran` is for a call that was changed on its way."""
    if not enforcer.definition.looks_back or purpose_of(message) == "placeholder" or message.type == "system":
        return {}
    try:
        read = read_message(message)
    except ICEMError:  # It stops every check for as long as it is in the state.
        return {}
    for place, each in enumerate(read):
        if each.role == "tool" and ran:
            read[place] = replace(each, calls=[ran])
        elif each.role == "tool" and tool:
            read[place] = as_kept(enforcer.definition, each, tool)
    return {f"{HISTORY}{enforcer.name}/{message.id}": [each.as_dict() for each in read]}


def _kept(enforcer: Enforcer, state: State) -> dict[str | None, Sequence[dict[str, Any]]]:
    prefix = f"{HISTORY}{enforcer.name}/"
    return {key.removeprefix(prefix): rows for key, rows in recall(state, prefix).items() if rows}
