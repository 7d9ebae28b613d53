"""Guards the user's message, once, before the agent starts on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from langchain.agents.middleware.types import hook_config
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import ensure_config
from langgraph.errors import GraphInterrupt
from langgraph.runtime import Runtime

from icem_guard.guard.actions import Ask, Block, strictness
from icem_guard.guard.judge import Decision, Memory, question_for
from icem_guard.guard.messages import latest_input, role_of
from icem_guard.guard.phrases import phrase
from icem_guard.langchain.memory import MEMORY, GuardState, State, recall
from icem_guard.langchain.messages import mark, message_text, purpose_of, redacted
from icem_guard.langchain.stages.base import TurnHooks, Update


@dataclass
class _Thread:
    """The thread as this step changes it, so that each message is judged after what was done to the last."""

    state: State
    messages: list[BaseMessage]
    memory: Memory
    replaced: dict[int, BaseMessage] = field(default_factory=dict)

    def before(self, place: int) -> State:
        return {"messages": self.messages[:place], MEMORY: {**recall(self.state), **self.memory}}

    def redact(self, place: int, decision: Decision) -> None:
        if decision.edits:
            (self.messages[place],) = redacted([self.messages[place]], decision.edits)
            self.replaced[place] = self.messages[place]

    def withhold(self, place: int) -> None:
        """Left in the history, a blocked message would reach the model with the next one."""
        placeholder = HumanMessage(
            phrase("withheld_input"), id=self.messages[place].id, response_metadata=mark()
        )
        self.messages[place] = self.replaced[place] = placeholder

    def update(self, *added: BaseMessage) -> dict[str, Any]:
        changes = {MEMORY: self.memory, "messages": [*self.replaced.values(), *added]}
        return {key: change for key, change in changes.items() if change}


class InputHooks(TurnHooks):
    stage = "input"

    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        forgotten = (super().before_agent(state, runtime) or {}).get(MEMORY, {})
        thread = _Thread(state, list(state["messages"]), forgotten)
        places = latest_input([role_of(message) for message in thread.messages])
        if not places:
            return thread.update() or None
        if self._judge.holds_back("input"):
            self._screen_history(thread, places[0], runtime.context)
            thread.memory[self._screened] = thread.messages[places[-1]].id
        decisions = []
        for place in places:
            decision = self._decide_at(place, thread, runtime.context)
            thread.memory.update(self._remember(decision))
            thread.redact(place, decision)
            decisions.append(decision)
        records = [decision.record for decision in decisions]
        decisive = max(decisions, key=lambda decision: strictness(decision.action))
        stale = {"structured_response": None} if state.get("structured_response") is not None else {}
        if isinstance(decisive.action, Ask):
            text = "\n".join(message_text(thread.messages[place]) for place in places)
            with _shown_if_paused(stale):
                answer = self._ask(question_for(decisive._replace(edits=()), text), decisive.record, records)
            if answer.type == "approve":
                return thread.update() or None
            reply, withhold = answer.message, answer.type == "reject"
        else:
            self._log(*records)
            if not isinstance(decisive.action, Block):
                return thread.update() or None
            reply, withhold = decisive.action.message, True
        for place in places if withhold else ():
            thread.withhold(place)
        refusal = AIMessage(self._refusal(reply), response_metadata=mark())
        return {**thread.update(refusal), **stale, "jump_to": "end"}

    @property
    def _screened(self) -> str:
        """The key of the last input that this guard has seen on the thread. It outlives the turn."""
        return f"screened/{self.name}"

    def _decide_at(self, place: int, thread: _Thread, context: object) -> Decision:
        return self._decide(message_text(thread.messages[place]), thread.before(place), context)

    def _screen_history(self, thread: _Thread, end: int, context: object) -> None:
        """A client that keeps the history sends back what was blocked or redacted, as it first wrote it."""
        seen, messages = recall(thread.state).get(self._screened), thread.messages
        start = next((place + 1 for place in reversed(range(len(messages))) if messages[place].id == seen), 0)
        blocks = [action for action in self._judge.actions_at("input") if isinstance(action, Block)]
        refusals = {self._refusal(block.message).strip() for block in [Block(), *blocks]}
        turn: list[int] = []
        for place in range(start, end):
            message = messages[place]
            if role_of(message) == "user" and not purpose_of(message):
                turn.append(place)
                decision = self._decide_at(place, thread, context)
                thread.redact(place, decision)
                if isinstance(decision.action, Block):
                    thread.withhold(place)
                if place in thread.replaced:
                    thread.memory.update(decision.memory)
            elif role_of(message) == "assistant":
                for refused in turn if message_text(message).strip() in refusals else ():
                    thread.withhold(refused)
                turn = []


@contextmanager
def _shown_if_paused(update: dict[str, Any]) -> Iterator[None]:
    """A step that pauses returns nothing, but LangGraph shows the caller what it has written so far."""
    try:
        yield
    except GraphInterrupt:
        ensure_config()["configurable"]["__pregel_send"](list(update.items()))
        raise
