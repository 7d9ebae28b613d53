"""A caller sends the whole conversation on every turn. Only its new end is worked through."""

from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from itertools import repeat
from threading import Lock
from typing import Any, NamedTuple

from icem_guard.guard.messages import Message, read_messages

_RECENT = 256


class Transcript(list[Message]):
    """Messages, and what has been worked out from the first so many of them."""

    def __init__(self, messages: Iterable[Message] = ()) -> None:
        super().__init__(messages)
        self._known: dict[Hashable, tuple[int, Any]] = {}

    def recall(self, question: Hashable, within: int, at_first: Any) -> tuple[int, Any]:
        """How many messages the answer covers, which is at most `within`, and the answer."""
        count, answer = self._known.get(question, (0, at_first))
        return (count, answer) if count <= within else (0, at_first)

    def note(self, question: Hashable, count: int, answer: Any) -> None:
        self._known[question] = count, answer

    def continued(self, messages: Iterable[Message]) -> "Transcript":
        longer = Transcript([*self, *messages])
        longer._known = dict(self._known)
        return longer


class _Seen(NamedTuple):
    # Copies, since the caller may change a message in place.
    fields: list[Any]
    transcript: Transcript


class Transcripts:
    def __init__(self) -> None:
        self._recent: deque[_Seen] = deque(maxlen=_RECENT)
        self._lock = Lock()

    def read(self, messages: Sequence[object]) -> Transcript:
        if not isinstance(messages, list | tuple):
            return Transcript(read_messages(messages))
        fields = list(map(getattr, messages, repeat("__dict__"), messages))
        with self._lock:
            recent = [seen for seen in self._recent if len(seen.fields) <= len(fields)]
        recent.sort(key=lambda seen: -len(seen.fields))
        start = next((seen for seen in recent if _opens(seen.fields, fields)), _Seen([], Transcript()))
        count = len(start.fields)
        if count == len(fields):
            return start.transcript
        transcript = start.transcript.continued(read_messages(messages[count:], count))
        try:
            seen = _Seen(start.fields + _copied(fields[count:]), transcript)
        except RecursionError:
            return transcript
        with self._lock:
            self._recent.append(seen)
        return transcript


def _opens(start: list[Any], whole: list[Any]) -> bool:
    try:
        return bool(start[-1] == whole[len(start) - 1] and start == whole[: len(start)])
    except Exception:  # A tool's artifact may be an array, or anything else that cannot be compared.
        return False


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(inner) for key, inner in value.items()}
    return [_copied(inner) for inner in value] if isinstance(value, list) else value
