"""Guards the user's message, once, before the agent starts on it."""

from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware.types import hook_config
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langgraph.runtime import Runtime

from icem_guard.langchain.actions import Ask, Block, strictness
from icem_guard.langchain.memory import MEMORY, GuardState
from icem_guard.langchain.phrases import mark, phrase
from icem_guard.langchain.stages.base import TurnHooks, Update
from icem_guard.langchain.texts import message_text


class InputHooks(TurnHooks):
    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        guard, messages = self._guard, state["messages"]
        update = super().before_agent(state, runtime) or {}
        turn = {place: message_text(messages[place]) for place in _latest_turn(messages)}
        rulings = [guard.judge(text, {**state, "messages": messages[:place]}) for place, text in turn.items()]
        if not rulings:
            return update or None
        for ruling in rulings:
            if memory := self._remember(ruling):
                update[MEMORY] = {**update.get(MEMORY, {}), **memory}
        records = [ruling.record for ruling in rulings]
        strictest = max(rulings, key=lambda ruling: strictness(ruling.action))
        if isinstance(strictest.action, Ask):
            answer = guard.ask(guard.question(strictest, "\n".join(turn.values())), strictest.record, records)
            if answer.type == "approve":
                return update or None
            reply, withhold = answer.message, answer.type == "reject"
        else:
            for record in records:
                guard.log(record)
            if not isinstance(strictest.action, Block):
                return update or None
            reply, withhold = strictest.action.message, True
        # Left in the history, a blocked message would reach the model with the next one.
        withheld = [
            HumanMessage(phrase("withheld_input"), id=messages[place].id, response_metadata=mark())
            for place in turn
            if withhold
        ]
        refusal = AIMessage(self._refusal(reply), response_metadata=mark())
        return {**update, "messages": [*withheld, refusal], "jump_to": "end"}


def _latest_turn(messages: Sequence[AnyMessage]) -> list[int]:
    """Where the user's last messages are: there may be several with no answer between them."""
    places: list[int] = []
    for place in reversed(range(len(messages))):
        if isinstance(messages[place], HumanMessage):
            places.insert(0, place)
        elif places and isinstance(messages[place], AIMessage):
            break
    return places
