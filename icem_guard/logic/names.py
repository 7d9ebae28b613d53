"""How the names that people type are matched to concepts, labels and columns."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

from icem_guard.errors import ICEMError


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """The spelling that `Good Food`, `good-food` and ` GOOD_FOOD ` share. `-1` and `1` stay apart."""
    folded = unicodedata.normalize("NFC", name).casefold().strip()
    return re.sub(r"(?<=[^\s_-])[\s_-]+(?=[^\s_-])", "_", folded)


def find_name(typed: str, known: Iterable[str]) -> str | None:
    key = name_key(typed)
    return next((name for name in known if name_key(name) == key), None)


def match_name(typed: str, known: Iterable[str], kind: str, where: str = "") -> str:
    """The known name that was meant, or an error that offers the nearest one."""
    names = list(known)
    found = find_name(typed, names)
    if found is None:
        place = f" {where}" if where else ""
        raise ICEMError(f"Unknown {kind} '{typed}'{place}. {suggestion(typed, names)}")
    return found


def suggestion(typed: str, known: Iterable[str]) -> str:
    by_key = {name_key(name): name for name in known}
    nearest = get_close_matches(name_key(typed), by_key, n=1)
    if nearest:
        return f"Did you mean '{by_key[nearest[0]]}'?"
    return f"Choose from: {', '.join(by_key.values())}."
