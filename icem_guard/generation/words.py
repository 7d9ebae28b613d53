"""Compares English sentences by their words, and turns them to address a reader."""

import re
import zlib
from collections.abc import Sequence

import regex

_STEM_LETTERS = 4
_FUNCTION_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can
    could d did do does during each for from had has have he her here him his how i if in into is it its
    just ll m may me might more most much my of on or our ours out over quite re really s shall she should
    so some such t than that the their them then there these they this those though to too up us ve very
    was we were what when where whether which while who will with would you your yours""".split()  # noqa: SIM905
)
PERSON = r"the (?:writer|author|speaker|sender|reviewer|customer|client|user|diner|guest|patient)"
_WRITERS_OWN = {
    r"I am|we are": "you are",
    r"I was": "you were",
    r"I['’]m": "you're",
    r"I|we|me|(?-i:us)": "you",
    r"my|our": "your",
    r"myself|ourselves": "yourself",
    r"your": "our",
    r"(?<=^|[.,!?] |\b(?:if|that|when|and|but|or|unless|because) )you|you(?=['’])": "we",
    r"you": "us",
}
_ABOUT_THE_WRITER = {
    rf"{PERSON}['’]s|their": "your",
    rf"{PERSON} is": "you are",
    rf"{PERSON} was": "you were",
    rf"{PERSON} has": "you have",
    rf"{PERSON}|they|them": "you",
    r"themselves": "yourself",
}


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in _FUNCTION_WORDS]


def stem(word: str) -> str:
    """The same for most forms of a word: `noisy` and `noise`, `fry` and `fries`."""
    return re.sub(r"(?<=\w\w)(ie[sd]|ing|ed|es|[sey])$", "", word)[:_STEM_LETTERS]


def stems(*texts: str) -> set[str]:
    return {stem(word) for text in texts for word in content_words(text)}


def said_back(quote: str) -> str:
    """`I loved your soup` gives `you loved our soup`."""
    return _replaced(quote, _WRITERS_OWN)


def addressed(guidance: str) -> str:
    """`Thank the diner for their visit` gives `Thank you for your visit`."""
    return _replaced(guidance, _ABOUT_THE_WRITER)


def in_turn(choices: Sequence[str], text: str, turn: int) -> str:
    """Differs from text to text and from turn to turn, and is the same on every run."""
    return choices[(zlib.crc32(text.encode()) + turn) % len(choices)]


def capitalised(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]


def _replaced(text: str, replacements: dict[str, str]) -> str:
    """In one pass, so that two words can swap."""
    pattern = "|".join(rf"\b({pattern})\b" for pattern in replacements)
    new = list(replacements.values())
    return regex.sub(pattern, lambda found: new[(found.lastindex or 1) - 1], text, flags=regex.IGNORECASE)
