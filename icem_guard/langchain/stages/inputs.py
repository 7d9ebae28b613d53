"""Guards the user's message, once, before the agent starts on it."""

from typing import Any

from langchain.agents.middleware.types import hook_config
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.runtime import Runtime

from icem_guard.guard.actions import Ask, Block
from icem_guard.guard.judge import strictest
from icem_guard.guard.phrases import phrase
from icem_guard.guard.texts import latest_input
from icem_guard.langchain.memory import MEMORY, GuardState
from icem_guard.langchain.messages import mark, message_text, speaker_of
from icem_guard.langchain.stages.base import TurnHooks, Update


class InputHooks(TurnHooks):
    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        messages = state["messages"]
        update = super().before_agent(state, runtime) or {}
        places = latest_input([speaker_of(message) for message in messages])
        turn = {place: message_text(messages[place]) for place in places}
        rulings = [self._judge(text, {**state, "messages": messages[:place]}) for place, text in turn.items()]
        if not rulings:
            return update or None
        for ruling in rulings:
            if memory := self._remember(ruling):
                update[MEMORY] = {**update.get(MEMORY, {}), **memory}
        records = [ruling.record for ruling in rulings]
        decisive = strictest(rulings)
        if isinstance(decisive.action, Ask):
            question = self._guard.question(decisive, "\n".join(turn.values()))
            answer = self._ask(question, decisive.record, records)
            if answer.type == "approve":
                return update or None
            reply, withhold = answer.message, answer.type == "reject"
        else:
            self._log(*records)
            if not isinstance(decisive.action, Block):
                return update or None
            reply, withhold = decisive.action.message, True
        # Left in the history, a blocked message would reach the model with the next one.
        withheld = [
            HumanMessage(phrase("withheld_input"), id=messages[place].id, response_metadata=mark())
            for place in turn
            if withhold
        ]
        refusal = AIMessage(self._refusal(reply), response_metadata=mark())
        return {**update, "messages": [*withheld, refusal], "jump_to": "end"}
