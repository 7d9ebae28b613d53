"""A regular expression."""

from functools import cached_property

import regex
from pydantic import Field, field_validator

from icem_guard.guard.concepts.base import SUBJECTS
from icem_guard.guard.concepts.text_views import unescaped, views_of
from icem_guard.guard.concepts.textual import Read, TextConcept, unreadable
from icem_guard.guard.definition.fields import Exact, Mistake
from icem_guard.logic.wording import spoken

PATTERN_SECONDS = 0.5
# A long text gets longer, or its length alone would make it unknown.
_CHARACTERS_IN_A_SECOND = 500_000


class Pattern(TextConcept):
    """The regular expression matches the text, as it was written or as it would be seen."""

    pattern: Exact = Field(description="In single quotation marks, so that YAML leaves backslashes alone.")

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        if "\b" in pattern:
            raise Mistake(r"in double quotation marks YAML reads \b as a backspace. Use single ones.")
        try:
            is_verbose = regex.compile(pattern).flags & regex.VERBOSE
        except regex.error as error:
            mend = "Put a backslash before a literal symbol."
            raise Mistake(f"the pattern is not a regular expression: {error}. {mend}") from None
        # YAML ends a block after | with a line break. One inside double quotation marks is meant.
        if pattern.endswith("\n") and "\n" in pattern.strip() and not is_verbose:
            mend = "Start it with (?x), or write it on one line."
            raise Mistake(f"the pattern runs over several lines. {mend}")
        return pattern.removesuffix("\n")

    @cached_property
    def _compiled(self) -> regex.Pattern[str]:
        return regex.compile(self.pattern)

    def read(self, text: str, permission: bool) -> Read:
        seconds, spans = PATTERN_SECONDS + len(text) / _CHARACTERS_IN_A_SECOND, set()
        try:
            # Without its markup, a quoted "> Yes" would pass for the user's own.
            for view in [unescaped(text)] if permission else views_of(text):
                for match in self._compiled.finditer(view.text, timeout=seconds):
                    spans.add(view.source(*match.span()) if match[0] else (0, 0))
        except TimeoutError:
            return unreadable(text, f"its pattern took more than {seconds:.1f} seconds")
        return Read(len(text), [(1.0, span) for span in spans])

    def words(self, truth: bool) -> str:
        return f'{SUBJECTS[self.stage]} has {"a" if truth else "no"} match for "{spoken(self._name)}"'

    @property
    def finds_secrets(self) -> bool:
        return True
