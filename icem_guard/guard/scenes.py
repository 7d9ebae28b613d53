"""One thing to judge, and the conversation as it stood then."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias, get_args

from icem_guard.guard.messages import Call, Message
from icem_guard.guard.transcripts import Transcript

Stage: TypeAlias = Literal["input", "tool_call", "tool_result", "reply"]
STAGES: tuple[Stage, ...] = get_args(Stage)


class Part(NamedTuple):
    """What a message holds of one stage. A result has the call behind it, where that is known."""

    stage: Stage
    message: int
    said: str = ""
    call: Call | None = None

    @property
    def text(self) -> str:
        return self.call.text if self.call and self.stage == "tool_call" else self.said


@dataclass
class Scene:
    """Of `messages`, it sees those before the judged part, and a call sees the text beside it."""

    messages: Transcript
    judged: Part

    def meant(self, stage: Stage) -> Part | None:
        """The part that a concept's `of` means."""
        if stage == "tool_call" and self.judged.stage == "tool_result":
            return Part(stage, self._call_message, call=self.judged.call or Call(""))
        part = next(self.so_far(stage), None)
        if part and part is not self.judged and stage in ("tool_call", "tool_result"):
            spoke = self.meant("input")
            return None if spoke and spoke.message > part.message else part
        return part

    def so_far(self, stage: Stage, since: int = 0) -> Iterator[Part]:
        """Newest first."""
        at = self.judged.message
        if self.judged.stage == stage:
            yield self.judged
        elif self.judged.stage == "tool_call" and stage == "reply":
            at = min(at + 1, len(self.messages))
        role = {"input": "user", "tool_result": "tool"}.get(stage, "assistant")
        for place in reversed(range(since, at)):
            message = self.messages[place]
            if message.role != role:
                continue
            if stage == "tool_call":
                yield from (Part(stage, place, call=call) for call in reversed(message.calls))
            elif stage != "reply" or message.text.strip():
                yield Part(stage, place, message.text)

    @cached_property
    def succeeded(self) -> frozenset[str]:
        """The tools that have returned with no error."""
        at = self.judged.message
        count, names = self.messages.recall("succeeded", at, frozenset())
        for place in range(count, at):
            message = self.messages[place]
            worked = message.role == "tool" and not message.failed
            if worked and (found := _nearest_call(self.messages, place, message.call_id)):
                names |= {found[1].name}
        self.messages.note("succeeded", at, names)
        return frozenset(names)

    @property
    def _call_message(self) -> int:
        call = self.judged.call
        found = call and _nearest_call(self.messages, self.judged.message, call.id)
        return found[0] if found else self.judged.message


def scenes_of(messages: Transcript, place: int) -> list[Scene]:
    """A message's text, and each of its calls alone."""
    message, parts = messages[place], []
    if message.role == "user":
        parts = [Part("input", place, message.text)]
    elif message.role == "tool":
        found = _nearest_call(messages, place, message.call_id)
        named = Call(message.tool, id=message.call_id) if message.tool else None
        parts = [Part("tool_result", place, message.text, found[1] if found else named)]
    elif message.role == "assistant":
        parts = [Part("tool_call", place, call=call) for call in message.calls]
        if message.text.strip() or not parts:
            parts.insert(0, Part("reply", place, message.text))
    return [Scene(messages, part) for part in parts]


def _nearest_call(messages: Sequence[Message], before: int, call_id: object) -> tuple[int, Call] | None:
    """Logs reuse ids."""
    for place in reversed(range(before)):
        for call in reversed(messages[place].calls):
            if call.id == call_id:
                return place, call
    return None
