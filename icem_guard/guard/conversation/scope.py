"""One thing to judge, with the conversation as it stood then and what the application says."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain, islice, takewhile
from typing import Any

from icem_guard.guard.conversation.history import History, Part, Step, key_in
from icem_guard.guard.conversation.messages import Call, Message, Stage


@dataclass(frozen=True)
class Given:
    """What is known besides the messages."""

    # These take the place of what a concept would find.
    scores: Mapping[str, float] = field(default_factory=dict)
    # For expressions, as `given`.
    values: Mapping[str, Any] = field(default_factory=dict)
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    # What a thread has kept of each lasting concept that has been true.
    remembered: Mapping[str, Any] = field(default_factory=dict)
    # The labels that earlier drafts of this reply were refused for.
    retried: frozenset[str] = frozenset()


@dataclass
class Scope:
    """`history` ends before the judged message."""

    history: History
    judged: Part
    given: Given
    # Each concept's value, by its name and use, and any work that several of them share.
    values: dict[tuple[str, Any], Any] = field(default_factory=dict)
    shared: dict[Hashable, Any] = field(default_factory=dict)

    def meant(self, stage: Stage) -> Part | None:
        """The part that a concept's `of` means."""
        judged = self.judged
        if stage == judged.stage:
            return judged
        if (stage, judged.stage) == ("tool_call", "tool_result"):
            place = self.history.step_behind(judged.source)
            source = judged.source if place is None else self.history.steps[place].source
            return Part(stage, source, judged.call or Call("", {}))
        if (stage, judged.stage) == ("reply", "tool_call") and judged.source.text.strip():
            return Part(stage, judged.source)
        if stage != "reply" and judged.stage == "input" and judged.source.by_person:
            return None
        return self.history.latest.get(stage)

    @property
    def proposal(self) -> Part | None:
        """The agent's last text before the user's last message."""
        return self.history.latest.get("reply") if self.judged.stage == "input" else self.history.proposal

    @cached_property
    def beside(self) -> list[Part]:
        """What comes before the judged call in its own message."""
        if self.judged.stage != "tool_call":
            return []
        parts = self.history.parts_of(self.judged.source)
        return list(takewhile(lambda part: part.call is not self.judged.call, parts))

    @cached_property
    def steps(self) -> list[Step]:
        """Every earlier call. Those of the same message are pending."""
        if self.judged.stage == "tool_result":
            return self.history.steps[: self.history.step_behind(self.judged.source)]
        return self.history.steps + [Step(part.call, part.source) for part in self.beside if part.call]

    def record(self, name: str) -> Step | None:
        key, call = self.history.sources[name].key, self.judged.call
        if key is None or call is None:
            return self.history.records.get((name, None))
        value = key_in(call.arguments, key)
        return None if value is None else self.history.records.get((name, value))

    def parts_before(self, part: Part, count: int) -> list[Part]:
        """The conversation's own last texts, oldest first."""
        earlier: Iterable[Part] = chain(reversed(self.beside), reversed(self.history.parts))
        if part is not self.judged:
            earlier = (each for each in earlier if each.source.index < part.source.index)
        own = (each for each in earlier if each.stage != "tool_call" and not each.source.by_guard)
        return list(islice((each for each in own if each.text.strip()), count))[::-1]


def scopes_of(history: History, messages: Iterable[Message], given: Given) -> Iterator[Scope]:
    """Of each of the messages that come next. `history` is left as it is."""
    before: list[Message] = []
    for message in messages:
        history = history.continued(before) if before else history
        yield from (Scope(history, part, given) for part in history.parts_of(message))
        before = [message]
