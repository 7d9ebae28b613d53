"""Text that is edited while each character remembers where it came from."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from regex import Match, Pattern

from icem_guard.compute.arrays import Array
from icem_guard.logic.results import Span

Edit: TypeAlias = "str | Callable[[Match[str]], str]"


class Excerpt(NamedTuple):
    text: str
    origins: Array  # (character, 2): its start and end in the text as it was given

    @classmethod
    def whole(cls, text: str) -> "Excerpt":
        return cls(text, np.arange(len(text))[:, None] + np.arange(2))

    @classmethod
    def joined(cls, excerpts: Iterable["Excerpt"]) -> "Excerpt":
        texts, origins = zip(cls.whole(""), *excerpts, strict=True)
        return cls("".join(texts), np.concatenate(origins))

    def cut(self, start: int, end: int | None = None) -> "Excerpt":
        return Excerpt(self.text[start:end], self.origins[start:end])

    def stripped(self) -> "Excerpt":
        return self.cut(len(self.text) - len(self.text.lstrip()), len(self.text.rstrip()))

    def source(self, start: int = 0, end: int | None = None) -> Span:
        """Where these characters stand in the text as it was given."""
        origins = self.origins[start:end]
        return int(origins[:, 0].min()), int(origins[:, 1].max())

    def standing_for(self, span: Span, text: str) -> "Excerpt":
        return Excerpt(text, np.full((len(text), 2), self.source(*span)))

    def rewritten(self, pattern: Pattern[str], rewrite: Callable[[Match[str]], "Excerpt"]) -> "Excerpt":
        pieces, done = [], 0
        for found in pattern.finditer(self.text):
            pieces += [self.cut(done, found.start()), rewrite(found)]
            done = found.end()
        return Excerpt.joined([*pieces, self.cut(done)]) if pieces else self

    def replaced(self, pattern: Pattern[str], by: Edit) -> "Excerpt":
        return self.rewritten(
            pattern, lambda found: self.standing_for(found.span(), by if isinstance(by, str) else by(found))
        )

    def unwrapped(self, pattern: Pattern[str]) -> "Excerpt":
        """With each match reduced to its group called `inner`."""
        return self.rewritten(pattern, lambda found: self.cut(*found.span("inner")))
