"""Guards the user's message, once, before the agent starts on it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, HumanMessage
from langgraph.errors import GraphInterrupt
from langgraph.pregel import NodeBuilder

from icem_guard.guard.conversation.reader import read_messages
from icem_guard.guard.ruling.actions import Ask, Block, strictness
from icem_guard.guard.ruling.enforcer import Decision, Enforcer
from icem_guard.guard.ruling.phrases import phrase
from icem_guard.langchain.messages import mark, purpose_of
from icem_guard.langchain.middleware.history import as_written, conversation, remember
from icem_guard.langchain.middleware.memory import MEMORY, State, Update, recall, thread_id
from icem_guard.langchain.middleware.review import ask_person


class _Turn:
    """The thread as this step changes it, so that each message is judged after what was done to the last."""

    def __init__(self, enforcer: Enforcer, state: State, context: object) -> None:
        self._enforcer, self._context, self._kept = enforcer, context, recall(state)
        self.messages: list[BaseMessage] = list(state["messages"])
        self.memory = enforcer.new_turn(self._kept)
        self.replaced: dict[int, BaseMessage] = {}
        self._heard = as_written(enforcer, state, at_start=True)

    @property
    def _state(self) -> State:
        return {"messages": self.messages, MEMORY: {**self._kept, **self.memory}}

    def judge(self, place: int) -> Decision:
        enforcer, state = self._enforcer, self._state
        earlier = conversation(enforcer, state, place, at_start=True)
        decision = enforcer.decide("input", earlier, [self._heard[place]], state[MEMORY], self._context)
        if decision.changes:
            (self.messages[place],) = decision.redacted([self.messages[place]])
            self.replaced[place] = self.messages[place]
        return decision

    def withhold(self, place: int) -> None:
        """Left in the history, a blocked message would reach the model with the next one."""
        placeholder = HumanMessage(
            phrase("withheld_input"), id=self.messages[place].id, response_metadata=mark()
        )
        self.messages[place] = self.replaced[place] = placeholder

    def update(self, *added: BaseMessage) -> dict[str, Any]:
        memory = self.memory | remember(self._enforcer, self._state, at_start=True)
        changes = {MEMORY: memory, "messages": [*self.replaced.values(), *added]}
        return {key: change for key, change in changes.items() if change}


def start_turn(enforcer: Enforcer, state: State, context: object) -> Update:
    turn = _Turn(enforcer, state, context)
    places = latest_input(turn.messages) if enforcer.watches("input") else []
    if not places:
        return turn.update() or None
    if enforcer.holds_back("input"):
        # The last input that this guard has seen on the thread. Its key outlives the turn.
        screened = f"screened/{enforcer.key('input', '').rstrip('/')}"
        _screen_history(enforcer, turn, recall(state).get(screened), places[0])
        turn.memory[screened] = turn.messages[places[-1]].id
    decisions = []
    for place in places:
        decisions.append(turn.judge(place))
        turn.memory |= decisions[-1].memory
    records = [record for decision in decisions for record in decision.records]
    decisive = max(decisions, key=lambda decision: strictness(decision.action))
    stale = {"structured_response": None} if state.get("structured_response") is not None else {}
    if isinstance(decisive.action, Ask):
        question = {**decisive.question, "text": "\n".join(decision.text for decision in decisions)}
        with _shown_if_paused(stale):
            answer = ask_person(enforcer, question, decisive.records[-1], records)
        if answer.type == "approve":
            return turn.update() or None
        reply, withhold = enforcer.refusal("input", answer.message), answer.type == "reject"
    else:
        enforcer.log(records, thread_id())
        if not decisive.stops:
            return turn.update() or None
        reply, withhold = decisive.says, True
    for place in places if withhold else ():
        turn.withhold(place)
    return {**turn.update(AIMessage(reply, response_metadata=mark())), **stale, "jump_to": "end"}


def latest_input(messages: Sequence[BaseMessage]) -> list[int]:
    """Where the user's last messages are: there may be several with no answer between them."""
    places: list[int] = []
    for place in reversed(range(len(messages))):
        if _is_input(messages[place]):
            places.insert(0, place)
        elif places and isinstance(messages[place], AIMessage):
            break
    return places


def _is_input(message: BaseMessage) -> bool:
    if isinstance(message, ChatMessage):
        return any(each.role == "user" for each in read_messages([message]))
    return isinstance(message, HumanMessage)


def _screen_history(enforcer: Enforcer, turn: _Turn, seen: str | None, end: int) -> None:
    """A client that keeps the history sends back what was blocked or redacted, as it first wrote it."""
    messages = turn.messages
    start = next((place + 1 for place in reversed(range(len(messages))) if messages[place].id == seen), 0)
    blocks = [rule.action for rule in enforcer.definition.rules_at["input"] if isinstance(rule.action, Block)]
    refusals = {enforcer.refusal("input", block.message).strip() for block in [Block(), *blocks]}
    unanswered: list[int] = []
    for place in range(start, end):
        if _is_input(messages[place]) and not purpose_of(messages[place]):
            unanswered.append(place)
            decision = turn.judge(place)
            if isinstance(decision.action, Block):
                turn.withhold(place)
            if place in turn.replaced:  # Its notes were for its own turn.
                turn.memory |= {key: kept for key, kept in decision.memory.items() if "/note/" not in key}
        elif isinstance(messages[place], AIMessage):
            for refused in unanswered if messages[place].text.strip() in refusals else ():
                turn.withhold(refused)
            unanswered = []


@contextmanager
def _shown_if_paused(update: dict[str, Any]) -> Iterator[None]:
    """A step that pauses returns nothing, but LangGraph shows the caller what it has written so far."""
    try:
        yield
    except GraphInterrupt:
        for writer in NodeBuilder().write_to(**update).build().writers:
            writer.invoke(None)
        raise
