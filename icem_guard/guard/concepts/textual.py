"""What the concepts that are found in a text share."""

import logging
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from threading import Condition
from typing import Any, NamedTuple, Self

from cachetools import LRUCache, cached
from pydantic import Field, model_validator

from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.base import FALSE, SUBJECTS, Loading, Quote, StageConcept, Use, Value, unknown
from icem_guard.guard.conversation.history import Part
from icem_guard.guard.conversation.messages import STAGES, Stage, is_among
from icem_guard.guard.conversation.pdf import UNREAD
from icem_guard.guard.conversation.scope import Scope
from icem_guard.guard.definition.fields import Mistake, ToolNames
from icem_guard.logic.results import Span

logger = logging.getLogger(__name__)

_CHARACTERS_KEPT = 8_000_000
_SIZE_OF_AN_ENTRY = 200


class Read(NamedTuple):
    """What a concept makes of one text."""

    length: int
    scores: Sequence[tuple[float, Span]] = ()
    unread: Sequence[Span] = ()
    why_unread: str = ""


class TextConcept(StageConcept):
    of: Stage | None = Field(
        default=None, description="What is read. With `tool`, it is tool_call by default."
    )
    tool: ToolNames = Field(default=(), description="Read only these tools' arguments, or their results.")

    _read_once: Callable[[str, bool], Read]

    @model_validator(mode="after")
    def _says_what_is_read(self) -> Self:
        if self.of is None and not self.tool:
            raise Mistake(f"it needs `of`, to say what is read: {', '.join(STAGES)}.")
        if self.tool and self.of in ("input", "reply"):
            mend = "Remove it, or make two concepts and join them with & in a rule."
            raise Mistake(f"`tool` does not go with `of: {self.of}`. {mend}", "tool")
        return self

    def load(self, loading: Loading) -> None:
        super().load(loading)
        kept: LRUCache[Any, Read] = LRUCache(_CHARACTERS_KEPT, lambda read: read.length + _SIZE_OF_AN_ENTRY)
        # With a condition, parallel calls that need the same text wait for one reading of it.
        self._read_once = cached(kept, condition=Condition())(self.read)

    @abstractmethod
    def read(self, text: str, permission: bool) -> Read: ...

    @property
    def stage(self) -> Stage:
        return self.of or "tool_call"

    @property
    def finds_secrets(self) -> bool:
        """Whether it is exact and cheap. What such a concept redacts is kept out of every log and finding."""
        return False

    def read_safely(self, text: str, permission: bool = False) -> Read:
        try:
            return self._read_once(text, permission)
        except ICEMError as error:
            return unreadable(text, str(error))
        except Exception as error:  # Whatever went wrong, what was not read must not count as harmless.
            logger.error("The guard could not read %s: %s", SUBJECTS[self.stage], error)
            # Another library's message may quote the text, which the owner may not want stored.
            return unreadable(text, f"the reader raised {type(error).__name__}")

    def reads(self, part: Part) -> bool:
        is_wanted = not self.tool or not part.call or is_among(part.call.full_name, self.tool)
        return part.stage == self.stage and bool(part.text) and is_wanted

    def value_of(self, part: Part, use: Use, scope: Scope) -> Value:
        if self.tool and not (part.call and part.call.name):
            return unknown("its tool is not named")
        if not self.reads(part):
            return FALSE
        read = self.read_safely(text := part.text_for(use.permission), use.permission)
        if lost := [found.span() for found in re.finditer(re.escape(UNREAD), text)]:
            read = read._replace(unread=[*read.unread, *lost], why_unread="a PDF could not be read whole")
        # The first line of a call is its tool's name, and no argument.
        after = len(part.call.name) if self.tool and part.call and part.stage == "tool_call" else -1
        scores = [(score, span) for score, span in read.scores if span[1] > after]
        highest = max(scores)[0] if scores else 0.0
        spans = [span for score, span in scores if score > use.line or use.permission]
        quotes = [Quote(part, span) for span in sorted([*spans, *read.unread])]
        if highest <= use.line and read.unread:
            return unknown(read.why_unread, *quotes)
        return Value(highest > use.line, highest, quotes)


def unreadable(text: str, why: str) -> Read:
    return Read(len(text), unread=[(0, len(text))], why_unread=why.rstrip("."))
