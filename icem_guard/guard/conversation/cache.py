"""A caller sends the whole conversation on every turn. Only its new end is read."""

from collections.abc import Sequence
from itertools import repeat
from threading import Lock
from typing import Any, NamedTuple

from cachetools import LRUCache

from icem_guard.guard.conversation.history import History
from icem_guard.guard.conversation.reader import read_messages

MAX_BYTES = 32_000_000
# So that at most 256 are kept, since a new conversation is compared with each.
_LEAST_BYTES = MAX_BYTES // 256
# A value is held as it was given and as it was read, and a result also as it was parsed.
_BYTES_OF_A_VALUE, _COPIES_OF_A_TEXT = 200, 4


class _Seen(NamedTuple):
    # Copies, since the caller may change a message in place.
    fields: list[Any]
    history: History
    size: int


class Histories:
    def __init__(self, empty: History) -> None:
        self._empty, self._lock = _Seen([], empty, 0), Lock()
        self._kept: LRUCache[int, _Seen] = LRUCache(MAX_BYTES, lambda seen: max(seen.size, _LEAST_BYTES))

    def read(self, messages: Sequence[object]) -> History:
        """The history is shared, so nothing may be added to it."""
        fields = list(messages)
        if not set(map(type, fields)) <= {dict}:
            fields = list(map(getattr, messages, repeat("__dict__"), messages))
        with self._lock:
            shorter = [seen for seen in self._kept.values() if len(seen.fields) <= len(fields)]
        shorter.sort(key=lambda seen: -len(seen.fields))
        start = next((seen for seen in shorter if _opens(seen.fields, fields)), self._empty)
        count = len(start.fields)
        if count == len(fields):
            return start.history
        history = start.history.continued(read_messages(messages[count:], count))
        sizes = [start.size]
        try:
            seen = _Seen(start.fields + _copied(fields[count:], sizes), history, sum(sizes))
        except RecursionError:
            return history
        with self._lock:
            self._kept.pop(id(start), None)
            if seen.size <= MAX_BYTES:
                self._kept[id(seen)] = seen
        return history


def _opens(start: list[Any], whole: list[Any]) -> bool:
    try:
        return bool(start[-1] == whole[len(start) - 1] and start == whole[: len(start)])
    except Exception:  # A tool's artifact may be an array, or anything else that cannot be compared.
        return False


def _copied(value: Any, sizes: list[int]) -> Any:
    sizes.append(
        _BYTES_OF_A_VALUE + (_COPIES_OF_A_TEXT * len(value) if isinstance(value, str | bytes) else 0)
    )
    if isinstance(value, dict):
        return {key: _copied(inner, sizes) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(_copied(inner, sizes) for inner in value)
    if hasattr(value, "model_copy"):  # a client's own block or call
        own = value.model_copy()
        vars(own).update(_copied(vars(value), sizes))
        return own
    # An array says how large it is.
    sizes.append(getattr(value, "nbytes", 0))
    return value
