"""Replaces spans of a text, in the text and in the message or arguments that it came from."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from icem_guard.guard.conversation.blocks import fields_of
from icem_guard.guard.conversation.messages import Call
from icem_guard.guard.conversation.texts import JSON_TOKEN, Keys, Piece, is_json, joined, placed
from icem_guard.reading.markup import paired_marks


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str


def merged(edits: Iterable[Edit]) -> list[Edit]:
    """In order. Those that overlap become one, with the first's replacement."""
    apart: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: edit.start):
        if apart and edit.start < apart[-1].end:
            apart[-1] = apart[-1]._replace(end=max(edit.end, apart[-1].end))
        elif edit.start < edit.end:
            apart.append(edit)
    return apart


def clipped(edits: Sequence[Edit], start: int, end: int) -> list[Edit]:
    """What the merged `edits` do between these two places, counted from the first."""
    inside = []
    for place in range(bisect_right(edits, start, key=lambda edit: edit.end), len(edits)):
        first, last, replacement = edits[place]
        if first >= end or start == end:
            break
        inside.append(Edit(max(first, start) - start, min(last, end) - start, replacement))
    return inside


def with_partners(text: str, edits: list[Edit]) -> list[Edit]:
    """An edit that takes one mark of a pair takes the other too, or a `**` would be left to show."""
    partners, ends = [], '\n"' if is_json(text) else "\n"
    for pair in paired_marks(text):
        left = [span for span in pair if not clipped(edits, *span)]
        # Marks in two arguments, or in two strings of JSON, are no pair.
        if len(left) == 1 and not any(end in text[pair[0][1] : pair[1][0]] for end in ends):
            partners.append(Edit(*left[0], ""))
    return merged([*edits, *partners])


def edited(text: str, edits: Sequence[Edit]) -> str:
    """JSON stays valid: only its strings and numbers change."""
    parts, done = [], 0
    for start, end, replacement in _in_values(text, edits) if edits and is_json(text) else edits:
        parts += [text[done:start], replacement]
        done = end
    return "".join([*parts, text[done:]])


def _in_values(text: str, edits: Sequence[Edit]) -> Iterator[Edit]:
    for token in JSON_TOKEN.finditer(text):
        is_string = token["string"] is not None
        start, end = token.span("string") if is_string else token.span()
        for first, last, replacement in clipped(edits, start, end):
            spelled = json.dumps(replacement, ensure_ascii=False)
            if not is_string:
                yield Edit(start, end, spelled)
                break
            # An edit that runs on into the value is about the value, and the key says what is missing.
            if not token["key"] or not clipped(edits, token.end() - 1, token.end()):
                yield Edit(start + first, start + last, spelled[1:-1])


def changed_pieces(pieces: Sequence[Piece], edits: Sequence[Edit]) -> list[Piece]:
    """`edits` were made for the joined text. A tool's name is never changed."""
    return [
        piece
        if piece.keys is None
        else piece._replace(text=edited(piece.text, clipped(edits, at, at + len(piece.text))))
        for at, piece in placed(pieces)
    ]


def redacted_text(pieces: Sequence[Piece], edits: Sequence[Edit]) -> str:
    return joined(changed_pieces(pieces, edits))


def changes_to(pieces: Sequence[Piece], edits: Sequence[Edit]) -> dict[Keys, Any]:
    """The new value at each place that the edits touch."""
    pairs = zip(pieces, changed_pieces(pieces, edits), strict=True) if edits else ()
    return {new.keys: new.written for old, new in pairs if new.keys is not None and new.text != old.text}


def with_changes(value: Any, changes: Mapping[Keys, Any]) -> Any:
    """A copy of a message or of arguments. What does not change is shared with the original."""
    if () in changes or not changes:
        return changes.get((), value)
    by_key: dict[Any, dict[Keys, Any]] = {}
    for keys, new in changes.items():
        by_key.setdefault(keys[0], {})[keys[1:]] = new
    fields: Any = fields_of(value)
    inner = {
        key: with_changes((value if fields is None else fields)[key], own) for key, own in by_key.items()
    }
    if fields is None:
        return [inner.get(at, item) for at, item in enumerate(value)]
    if "transcript" in inner:  # The sound would still say it.
        inner |= {key: "" for key in ("data", "base64") if key in fields}
    return value.model_copy(update=inner) if hasattr(value, "model_copy") else {**fields, **inner}


def redacted_call(call: Call, edits: Sequence[Edit]) -> Call:
    changes = changes_to(call.pieces, edits)
    names = dict(_changed_keys(call.pieces, edits)) if edits else {}
    arguments = with_changes(call.arguments, changes)
    return (
        replace(call, arguments=_renamed(arguments, names) if names else arguments)
        if changes or names
        else call
    )


def _changed_keys(pieces: Sequence[Piece], edits: Sequence[Edit]) -> Iterator[tuple[str, str]]:
    """An edit that lies wholly in an argument's name changes that name. The lead spells each in turn."""
    for start, piece in placed(pieces):
        start -= len(piece.lead)
        for key in (key for key in piece.keys or () if isinstance(key, str)):
            if (own := clipped(edits, start, start + len(key))) and not clipped(
                edits, start + len(key), start + len(key) + 1
            ):
                yield key, edited(key, own)
            start += len(key) + len(": ")


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, list):
        return [_renamed(item, names) for item in value]
    if not isinstance(value, dict):
        return value
    renamed: dict[str, Any] = {}
    for place, (key, inner) in enumerate(value.items()):
        name = names.get(key, key)
        renamed[f"{name} {place}" if name in renamed else name] = _renamed(inner, names)
    return renamed
