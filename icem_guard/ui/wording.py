"""The library words its messages for a terminal too. A visitor to the page has no options to give."""

import re

_OPTION = r"(?:(?<!\S)--[a-z]{2,}|`icem-guard |\b(?:annotator|encoder)=)"
_LAST_CLAUSE = re.compile(rf", or [^.,]*{_OPTION}[^.]*(?=\.)")
_SENTENCE_START = re.compile(r"(?<=[.!?] )|(?<=\n)")


def for_the_page(message: str) -> str:
    """Without the advice that needs a command line. The first sentence names the cause, and always stays."""
    if message.startswith("Regime: "):
        return ""
    cause, *rest = _SENTENCE_START.split(_LAST_CLAUSE.sub("", message))
    return "".join([cause, *(sentence for sentence in rest if not re.search(_OPTION, sentence))]).strip()
