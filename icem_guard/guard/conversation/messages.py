"""What a guard knows of a message, whoever wrote it down."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Any, Literal, TypeAlias, get_args

from icem_guard.errors import ICEMError
from icem_guard.guard.conversation.texts import Piece, as_json, call_pieces, joined, mended, parsed

Role: TypeAlias = Literal["system", "user", "assistant", "tool"]
Stage: TypeAlias = Literal["input", "tool_call", "tool_result", "reply"]
STAGES: tuple[Stage, ...] = get_args(Stage)

# In the `response_metadata` of a message that a guard wrote in place of something that it stopped.
MARK = "icem_guard"

_AFTER_A_PREFIX = re.compile(r"__|[./:]")


@dataclass(frozen=True)
class Call:
    name: str
    # A mapping, unless the model wrote something else.
    arguments: Any
    id: str | int | None = None
    server: str | None = None

    @classmethod
    def of(cls, name: object, arguments: object = None, id: object = None, server: object = None) -> "Call":
        """The arguments may be spelled in JSON."""
        if not isinstance(name, str):
            raise ICEMError("a tool call must have its tool's 'name' and its arguments.")
        with suppress(ValueError):
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        value = {} if arguments is None or arguments == "" else as_json(arguments)
        return cls(mended(name), value, checked_id(id), str(server) if server else None)

    @cached_property
    def pieces(self) -> list[Piece]:
        return call_pieces(self.name, self.arguments)

    @cached_property
    def text(self) -> str:
        return joined(self.pieces)

    @property
    def full_name(self) -> str:
        return f"mcp__{self.server}__{self.name}" if self.server else self.name

    def as_dict(self) -> dict[str, Any]:
        return {"name": self.name, "args": self.arguments, "id": self.id}


@dataclass(frozen=True)
class Message:
    """One role's share of a provider's message, which may hold results and text together."""

    role: Role
    pieces: Sequence[Piece] = ()
    # A result has the call as it ran, where that differs from what the model wrote.
    calls: Sequence[Call] = ()
    index: int = 0
    by_guard: bool = False
    # False for a summary or another agent's task. It is judged as an input, and consents to nothing.
    by_person: bool = True
    # These three are a result's.
    call_id: str | int | None = None
    tool: str | None = None
    failed: bool = False

    @cached_property
    def text(self) -> str:
        return joined(self.pieces)

    @cached_property
    def own_words(self) -> str:
        """The text without attachments. Only this can give a permission."""
        return joined(piece for piece in self.pieces if not piece.is_attached)

    @cached_property
    def data(self) -> Any:
        """A result as a value. JSON is parsed, and anything else is a string."""
        # A PDF's words say nothing of the call, even if they speak of an error.
        told = [piece for piece in self.pieces if not piece.encoding or piece.encoding.charset]
        pieces = [piece for piece in told if piece.is_data] or told
        values = [value for piece in pieces if (value := parsed(piece.text)) is not piece.text]
        # A tool may give a block for each row, or words beside its value.
        return values[0] if len(values) == 1 else values or parsed(joined(told))

    def as_dict(self) -> dict[str, Any]:
        """In a form that reads back as this message."""
        calls = [{**call.as_dict(), "name": call.full_name} for call in self.calls]
        fields = {
            "ran" if self.role == "tool" else "tool_calls": calls,
            "tool_call_id": self.call_id,
            "name": self.tool,
            "status": "error" if self.failed else None,
            "response_metadata": {MARK: "substitute"} if self.by_guard else None,
            "additional_kwargs": None if self.by_person else {"lc_source": MARK},
        }
        content: object = self.text
        if self.role == "user" and self.own_words != self.text:  # so that attachments read back as such
            content = [
                {"type": "document" if each.is_attached else "text", "text": each.text}
                for each in self.pieces
            ]
        return {"role": self.role, "content": content} | {k: v for k, v in fields.items() if v or v == 0}


def checked_id(call_id: object) -> str | int | None:
    if not isinstance(call_id, str | int | None):
        raise ICEMError(f"a call's id must be a string, not {type(call_id).__name__}.")
    return mended(call_id) if isinstance(call_id, str) else call_id


def spellings(tool: str) -> list[str]:
    """A tool's name with all of its prefixes, then with fewer, and last with none."""
    return [tool, *filter(None, (tool[prefix.end() :] for prefix in _AFTER_A_PREFIX.finditer(tool)))]


def is_among(tool: str, patterns: Iterable[str]) -> bool:
    """Letter case is ignored, and so is a server's prefix unless the pattern has it."""
    return _is_among(tool, tuple(patterns))


@lru_cache(maxsize=4096)
def _is_among(tool: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, each.casefold()) for name in spellings(tool.casefold()) for each in patterns)
