"""A text as a person or an agent takes it in, with the way back to where each character was written."""

import json
from collections.abc import Iterator
from threading import Lock

import regex
from cachetools import LRUCache, cached

from icem_guard.guard.conversation.texts import JSON_TOKEN, is_json, mended
from icem_guard.reading.cleaning import visible
from icem_guard.reading.excerpts import Excerpt

_ESCAPE = regex.compile(r'\\u[dD][89abAB][0-9a-fA-F]{2}\\u[0-9a-fA-F]{4}|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]')
_MARKDOWN_ESCAPE = regex.compile(r"\\(?P<inner>[[:punct:]])")
_PROSE = regex.compile(r"\p{L}\S*+\s++\S++\s++\S")
# Several short fields make a passage of about a sentence's length.
_FIELDS_TOGETHER = 200
_CHARACTERS_KEPT = 500_000


def unescaped(text: str) -> Excerpt:
    """An agent reads JSON's escapes as the characters that they spell."""
    whole = Excerpt.whole(text)
    return _decoded(whole) if text.lstrip()[:1] in ("{", "[", '"') else whole


@cached(LRUCache(_CHARACTERS_KEPT, lambda views: len(views[0].text) + 200), lock=Lock())
def views_of(text: str) -> list[Excerpt]:
    """As it was written, and without its markup if that differs. An exact match may be in either."""
    written = unescaped(text)
    seen = within(written, visible(written.text).excerpt).unwrapped(_MARKDOWN_ESCAPE)
    return [written] if seen.text == written.text else [written, seen]


def within(outer: Excerpt, inner: Excerpt) -> Excerpt:
    """`inner` was made from the text of `outer`."""
    origins = outer.origins[inner.origins[:, 0]]
    origins[:, 1] = outer.origins[inner.origins[:, 1] - 1, 1]
    return Excerpt(inner.text, origins)


def as_prose(text: str) -> Excerpt:
    """JSON as paragraphs: one for each string of several words, and the other fields a few at a time."""
    if not is_json(text):
        return unescaped(text)
    whole, pieces, length, said = Excerpt.whole(text), [], 0, set()
    for key, value in _fields(whole):
        is_prose = _PROSE.search(value.text)
        # A table repeats its keys in every row, and a model need not read them again.
        if not is_prose and (key.text, value.text) in said:
            continue
        said.add((key.text, value.text))
        gap = "\n\n" if is_prose or length > _FIELDS_TOGETHER else ", "
        field = [key, value.standing_for((0, 1), ": "), value] if key.text and not is_prose else [value]
        if _PROSE.search(key.text):
            field = [key, value.standing_for((0, 1), "\n\n"), value]
        pieces += [field[0].standing_for((0, 1), gap), *field]
        length = (
            _FIELDS_TOGETHER + 1 if is_prose else length * (gap == ", ") + len(key.text) + len(value.text)
        )
    return Excerpt.joined(pieces[1:])


def _fields(whole: Excerpt) -> Iterator[tuple[Excerpt, Excerpt]]:
    """Each value with its key. A key with nothing to follow it stands as a value."""
    key = nothing = whole.cut(0, 0)
    for token in JSON_TOKEN.finditer(whole.text):
        found = (
            whole.cut(*token.span())
            if token["string"] is None
            else _decoded(whole.cut(*token.span("string")))
        )
        if token["key"] or not found.text:
            yield from [(nothing, key)] if key.text else []
            key = found
        else:
            yield key, found
            key = nothing
    yield from [(nothing, key)] if key.text else []


def _decoded(text: Excerpt) -> Excerpt:
    return (
        text.replaced(_ESCAPE, lambda found: mended(json.loads(f'"{found[0]}"')))
        if "\\" in text.text
        else text
    )
