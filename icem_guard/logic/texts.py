"""What counts as a text."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from icem_guard.errors import ICEMError

Outcome = TypeVar("Outcome")

MAX_CHARACTERS = 100_000
_SURROGATE = re.compile("[\ud800-\udfff]")


def check_text(text: object, name: str = "The text") -> str:
    if not isinstance(text, str):
        raise ICEMError(f"{name} must be a string, not {type(text).__name__}.")
    if len(text) > MAX_CHARACTERS:
        raise ICEMError(f"{name} has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    if not text.strip():
        raise ICEMError(f"{name} is empty.")
    if broken := _SURROGATE.search(text):
        raise ICEMError(f"{name} is not valid Unicode at character {broken.start()}. Check its encoding.")
    return text


def each_checked(
    run: Callable[[list[str]], Sequence[Outcome | ICEMError]], texts: Sequence[str]
) -> list[Outcome | ICEMError]:
    """Runs the sound texts together. Each of the others gets its fault, so it costs only its own row."""
    sound, faults = [], {}
    for row, text in enumerate(texts):
        try:
            sound.append(check_text(text))
        except ICEMError as error:
            faults[row] = error
    outcomes = iter(run(sound) if sound else ())
    return [faults[row] if row in faults else next(outcomes) for row in range(len(texts))]
