"""A conversation so far: calls joined to their results, and the latest of all that a concept can mean."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from icem_guard.guard.conversation.failures import reports_failure
from icem_guard.guard.conversation.messages import Call, Message, Stage, is_among
from icem_guard.guard.conversation.texts import Piece


class Part(NamedTuple):
    """What a message holds of one stage. A result has the call behind it, where that is known."""

    stage: Stage
    source: Message
    call: Call | None = None

    @property
    def text(self) -> str:
        return self.call.text if self.call and self.stage == "tool_call" else self.source.text

    def text_for(self, permission: bool) -> str:
        return self.source.own_words if permission and self.stage == "input" else self.text

    @property
    def pieces(self) -> Sequence[Piece]:
        return self.call.pieces if self.call and self.stage == "tool_call" else self.source.pieces


class Step(NamedTuple):
    """A call, the message that makes it, and what has come of it."""

    call: Call
    source: Message
    result: Message | None = None
    status: Literal["ok", "failed", "pending"] = "pending"


# Given a call and its place, the group that it is counted in and its amount, if it counts.
Tally: TypeAlias = Callable[[int, Step], Iterable[tuple[Hashable, float | None]]]


class RecordSource(NamedTuple):
    tools: tuple[str, ...]
    key: str | None


class History:
    """An addition takes the same time however long it is. `failed` may overrule the usual test."""

    def __init__(
        self,
        sources: Mapping[str, RecordSource],
        failed: Callable[[Call, Message], bool | None] | None = None,
        tallies: Sequence[Tally] = (),
        *,
        is_partial: bool = False,
    ) -> None:
        self.sources, self._failed, self._tallies = sources, failed, tallies
        # Earlier messages exist and were not given, so what only they could tell is unknown.
        self.is_partial = is_partial
        # The index that the next message will have.
        self.length = 0
        self.parts: list[Part] = []
        self.steps: list[Step] = []
        # Of calls and results, only those since the user spoke.
        self.latest: dict[Stage, Part] = {}
        # The agent's last text before the user's last message.
        self.proposal: Part | None = None
        self.agents_last: Message | None = None
        self.succeeded: dict[str, Step] = {}
        # By name and key. The key None has the latest of any.
        self.records: dict[tuple[str, str | None], Step] = {}
        # By group, the amount of each call in it by that call's place.
        self.totals: dict[Hashable, dict[int, float | None]] = {}
        # For a concept that looks at every message: how many parts it has seen, and what it found.
        self.seen: dict[Hashable, tuple[int, Any]] = {}
        # Logs reuse ids, so an id means the steps of the last message that has it.
        self._by_id: dict[object, tuple[int, ...]] = {}
        self._last_calls = range(0)

    def continued(self, messages: Iterable[Message]) -> Self:
        longer = copy(self)
        vars(longer).update({key: own.copy() for key, own in vars(self).items() if type(own) in (list, dict)})
        for message in messages:
            longer.add(message)
        return longer

    def parts_of(self, message: Message) -> list[Part]:
        """What there is to judge in the next message: its text, and each of its calls alone."""
        if message.role == "tool":
            return [Part("tool_result", message, self._call_behind(message))]
        if message.role != "assistant":
            return [Part("input", message)] if message.role == "user" else []
        calls = [Part("tool_call", message, call) for call in message.calls]
        return calls if calls and not message.text.strip() else [Part("reply", message), *calls]

    def add(self, message: Message) -> None:
        parts = [part for part in self.parts_of(message) if part.stage != "reply" or message.text.strip()]
        self.parts += parts
        self.length = message.index + 1
        if message.role == "user" and message.by_person:
            self.proposal = self.latest.get("reply")
            self.latest = {"reply": self.proposal} if self.proposal else {}
        elif message.role == "user" and (spoke := self.latest.get("input")) and spoke.source.by_person:
            return
        self.latest |= {part.stage: part for part in parts}
        if message.role == "assistant":
            self._add_calls(message)
        elif message.role == "tool":
            self._add_result(message)

    def forget(self, *, texts: bool, calls: bool) -> None:
        """Lets go of earlier texts, or of the calls that have been answered. The latest of each stay."""
        if texts:
            self.parts, self.seen = [], {}
        if calls:
            self.steps = [step for step in self.steps if step.result is None]
            self._last_calls, self._by_id = range(len(self.steps)), {}
            for place, step in enumerate(self.steps):
                self._by_id[step.call.id] = (*self._by_id.get(step.call.id, ()), place)

    def step_behind(self, result: Message) -> int | None:
        """The first unanswered call with the result's id. With no id, results come in their calls' order."""
        places: Iterable[int] = self._by_id.get(result.call_id, ())
        if result.call_id is None and result.tool:
            places = [at for at in self._last_calls if self.steps[at].call.name == result.tool]
        place = None
        for place in places:
            if self.steps[place].result is None:
                break
        return place

    def _call_behind(self, result: Message) -> Call | None:
        if result.calls:
            return result.calls[0]
        if (place := self.step_behind(result)) is not None:
            return self.steps[place].call
        return Call(result.tool, {}, result.call_id) if result.tool else None

    def _add_calls(self, message: Message) -> None:
        self.agents_last = message
        if not message.calls:
            return
        self._last_calls = range(len(self.steps), len(self.steps) + len(message.calls))
        by_id: dict[object, list[int]] = {}
        for place, call in zip(self._last_calls, message.calls, strict=True):
            self.steps.append(Step(call, message))
            self._count(place)
            by_id.setdefault(call.id, []).append(place)
        self._by_id |= {call_id: tuple(places) for call_id, places in by_id.items()}

    def _count(self, place: int, is_outdated: bool = False) -> None:
        for tally in self._tallies:
            for group, amount in tally(place, self.steps[place]):
                # A copy, since a shorter history may share it.
                amounts = self.totals[group] = self.totals.get(group, {}) | {place: amount}
                if is_outdated:
                    del amounts[place]

    def _add_result(self, result: Message) -> None:
        place = self.step_behind(result)
        if place is None or self.steps[place].result:
            return
        call = result.calls[0] if result.calls else self.steps[place].call
        failed = result.failed or (self._failed(call, result) if self._failed else None)
        failed = reports_failure(result.data) if failed is None else failed
        self._count(place, is_outdated=True)
        step = self.steps[place] = Step(call, self.steps[place].source, result, "failed" if failed else "ok")
        self._count(place)
        if not failed:
            self.succeeded[call.full_name] = step
        for name, (tools, key) in self.sources.items():
            if is_among(call.full_name, tools):
                own = key_in(result.data, key)
                for each in (None, key_in(call.arguments, key) if own is None else own):
                    if not failed:
                        self.records[name, each] = step
                    elif _has_outdated(step, self.records.get((name, each))):
                        del self.records[name, each]


def _has_outdated(failure: Step, record: Step | None) -> bool:
    """A look-up that now gives the status "failed" may tell the record's own, so the old one is void."""
    statuses = [key_in(step.result and step.result.data, "status") for step in (failure, record) if step]
    return (
        record is not None
        and record.call.name == failure.call.name
        and statuses[0] == "failed"
        and bool(statuses[1])
    )


def key_in(fields: object, key: str | None) -> str | None:
    """As text, since a model may write the number 17 as "17"."""
    value = fields.get(key) if isinstance(fields, dict) else None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if isinstance(value, str | int | float) else None
