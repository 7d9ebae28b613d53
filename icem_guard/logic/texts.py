"""What counts as a text."""

import re

from icem_guard.errors import ICEMError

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
