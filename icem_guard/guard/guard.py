"""Guard: rules over what a conversation says and what its tools do."""

from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

from icem_guard.errors import ICEMError
from icem_guard.guard.actions import action_name, strictness
from icem_guard.guard.definition import Definition, read_definition, read_given
from icem_guard.guard.rulings import Ruling
from icem_guard.guard.scenes import scenes_of
from icem_guard.guard.sources import Readers, locate_guard
from icem_guard.guard.texts import edited
from icem_guard.guard.transcripts import Transcript, Transcripts
from icem_guard.guard.weighing import Weighing
from icem_guard.llms import LLMSource


class Guard:
    """Make one with `load`. It never changes, and threads may share it. docs/guards.md has the details."""

    def __init__(self, definition: Definition, annotator: "LLMSource | None", device: str | None) -> None:
        self._loaded_from = definition.path.absolute(), annotator, device
        # For this package's own use: it is not part of the public interface.
        self.definition = definition
        self._transcripts = Transcripts()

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

    def check(self, messages: Sequence[Any], concepts: Mapping[str, float | None] | None = None) -> Ruling:
        """Judge the last message, given the rest. `concepts` has what only the application knows."""
        given, read = read_given(concepts, self.definition.concepts), self._transcripts.read(messages)
        if not read:
            raise ICEMError("'messages' is empty, so there is nothing to judge.")
        return rule_on(self.definition, read, len(read) - 1, given)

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


def rule_on(
    definition: Definition,
    messages: Transcript,
    place: int,
    given: Mapping[str, float],
    retried: Collection[str] = (),
) -> Ruling:
    weighings = [Weighing(definition, scene, given, retried) for scene in scenes_of(messages, place)]
    return ruling_of(weighings, messages, place, given)


def ruling_of(
    weighings: Sequence[Weighing], messages: Transcript, place: int, given: Mapping[str, float]
) -> Ruling:
    """From the weighing of each scene of one message."""
    text, calls, scores = messages[place].text, [], dict(given)
    try:
        for weighing in weighings:
            part = weighing.scene.judged
            if part.call and part.stage == "tool_call":
                calls.append(part.call.as_dict(weighing.edits))
            else:
                text = edited(text, weighing.edits)
            scores |= {name: max(score, scores.get(name, 0.0)) for name, score in weighing.scores().items()}
    except RecursionError:
        raise ICEMError(f"Message {place}: a tool call's arguments are nested too deeply.") from None
    actions = [rule.action for weighing in weighings for rule in weighing.fired]
    return Ruling(
        action=action_name(max(actions, key=strictness, default=None)),
        findings=[finding for weighing in weighings for finding in weighing.findings],
        text=text,
        calls=calls,
        concepts=scores,
    )
