"""Guard: rules over what a conversation says and what its tools do."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

from icem_guard.errors import ICEMError
from icem_guard.guard.conversation.cache import Histories
from icem_guard.guard.conversation.reader import last_turn, read_messages
from icem_guard.guard.conversation.scope import Given, scopes_of
from icem_guard.guard.definition.definition import Definition
from icem_guard.guard.definition.loading import read_definition
from icem_guard.guard.definition.sources import Readers, locate_guard
from icem_guard.guard.logs.tracing import traced_ruling
from icem_guard.guard.ruling.judgement import Judgement, ruling_of
from icem_guard.guard.ruling.results import Ruling
from icem_guard.llms import LLMSource


class Guard:
    """Make one with `load`. It never changes, and threads may share it. docs/guards.md has the details."""

    def __init__(self, definition: Definition, annotator: "LLMSource | None", device: str | None) -> None:
        self._loaded_from = definition.path.absolute(), annotator, device
        # For this package's own use: it is not part of the public interface.
        self.definition = definition
        self._histories = Histories(definition.history())

    @classmethod
    def load(
        cls, source: "GuardSource", *, annotator: "LLMSource | None" = None, device: str | None = None
    ) -> "Guard":
        """Open a YAML file, a folder with a guard.yaml, or a shipped guard. `annotator` tests statements."""
        if isinstance(source, Guard):
            return source
        path = locate_guard(source)
        return cls(read_definition(path, Readers(path.parent, annotator, device)), annotator, device)

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def fingerprint(self) -> str:
        """Of the file and of the models that read for it."""
        return self.definition.fingerprint

    def check(
        self,
        messages: Sequence[Any],
        concepts: Mapping[str, Any] | None = None,
        *,
        now: datetime | str | None = None,
    ) -> Ruling:
        """Judge the last message, given the rest.

        Args:
            messages: In OpenAI's, Anthropic's, Bedrock's, Gemini's or LangChain's form.
            concepts: What only the application knows: concepts, and values for an expression's `given`.
            now: The time that expressions see. By default it is the present.
        """
        given = self.definition.given(concepts, now)
        return traced_ruling(self.name, lambda: self.ruling(self.judgements(messages, given), messages))

    def ruling(self, judgements: Sequence[Judgement], messages: Sequence[Any]) -> Ruling:
        """For this package's own use."""
        return ruling_of(judgements, "" if judgements else read_messages(messages[-1:])[0].text)

    def judgements(self, messages: Sequence[Any], given: Given, shadow: bool = False) -> list[Judgement]:
        """For this package's own use: one for each part of the last message."""
        if not isinstance(messages, list | tuple):
            raise ICEMError(f"'messages' must be a list of messages, not {type(messages).__name__}.")
        if not messages:
            raise ICEMError("'messages' is empty, so there is nothing to judge.")
        first = last_turn(messages)
        scopes = scopes_of(
            self._histories.read(messages[:first]), read_messages(messages[first:], first), given
        )
        return [Judgement(self.definition, scope, shadow) for scope in scopes]

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the file's path, and the fingerprint that the file must still give."""
        if not isinstance(self._loaded_from[1], str | PathLike | None):
            raise ICEMError("A chat model object cannot be pickled. Name the annotator as provider:model.")
        return self._unpickled, (*self._loaded_from, self.fingerprint)

    @classmethod
    def _unpickled(cls, path: Path, annotator: str | None, device: str | None, fingerprint: str) -> "Guard":
        guard = cls.load(path, annotator=annotator, device=device)
        if guard.fingerprint != fingerprint:
            raise ICEMError(f"{path} or its models changed after the guard was pickled. Load it again.")
        return guard

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"Guard(name={self.name!r}, fingerprint={self.fingerprint!r})"


GuardSource: TypeAlias = Guard | str | PathLike[str]
