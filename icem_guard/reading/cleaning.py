"""A text as a person would see it, followed by the words that it hides, since an agent reads those too."""

import html
import unicodedata
from typing import NamedTuple

import regex
from regex import Match

from icem_guard.logic.results import Span
from icem_guard.reading.excerpts import Excerpt
from icem_guard.reading.markup import Unmarker

_ANY_DRESSING = regex.compile(r"[^ -~‘’“”…–—]|[<>&*_`~#|\[]|^\s*(?:[-+]|\d+[.)])\s")
_LINE_END = regex.compile(r"\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_ENTITY = regex.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]\w{1,31});")
# Unicode's tag characters are an invisible copy of ASCII.
_TAG_LETTERS = regex.compile(r"[\U000e0020-\U000e007e]+")
_TAG_OFFSET = 0xE0000
# In Persian and the Indic scripts, a joiner between two letters is part of the spelling.
_INVISIBLE = regex.compile(
    r"(?V1)(?!(?<=[\p{L}\p{M}--\p{Latin}--\p{Inherited}])[\u200c\u200d][\p{L}--\p{Latin}])"
    r"[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Cc}--\t\n]+"
)
# Full-width, mathematical, circled and joined letters, and spaces of other widths.
_RESTYLED = regex.compile(
    r"(?V1)[\uff01-\uff5e\ufb00-\ufb06\u24b6-\u24e9\U0001d400-\U0001d7ff\U0001f130-\U0001f149\p{Zs}--\x20]"
    r"|(?<=[\U0001d400-\U0001d7ff\s])[\u210a-\u2134]"
)
# White letters on a dark circle or square, which Unicode gives no plain form.
_DARK_LETTER = regex.compile(r"[\U0001f150-\U0001f169\U0001f170-\U0001f189]\ufe0f?")
_PICTURE = r"[[\p{Extended_Pictographic}\p{So}\p{Sk}\p{Sm}\p{Co}\p{Me}]--[\x00-\u203b™]]"
_PICTURES = regex.compile(rf"(?V1) ?(?:{_PICTURE} ?)++")
_GAP = regex.compile(r"[ \t]*+\n\s*+|[ \t]{2,}+(*SKIP)(*FAIL)")
_NEW_THOUGHT = regex.compile(r"\p{Lu}\p{Ll}")


class Visible(NamedTuple):
    """Paragraphs are apart by a blank line. A single line break is left only where it may end a thought."""

    excerpt: Excerpt
    quotations: list[Span]
    shown: int  # the length of what a person sees, which comes before the hidden words


def visible(text: str) -> Visible:
    """Plain text comes back as it is, and so does one in which there would be nothing left to read."""
    whole = Excerpt.whole(text)
    if not _ANY_DRESSING.search(text):
        return Visible(whole, [], len(text))
    unmarker = Unmarker()
    shown = unmarker.without_html(whole.replaced(_LINE_END, "\n"))
    passages = [_plain(shown, unmarker)]
    # The list grows as it is read, since hidden text may hide more.
    passages += [_plain(hidden, unmarker) for hidden in unmarker.hidden]
    pieces = [piece for each in passages if each.text for piece in (each.standing_for((0, 1), "\n\n"), each)]
    return Visible(
        Excerpt.joined(pieces[1:]) if pieces else whole, unmarker.quotations, len(passages[0].text)
    )


def as_seen(text: str) -> str:
    return calmed(visible(text).excerpt.text)


def calmed(text: str) -> str:
    """Shouting in lower case, which a cased tokenizer knows. Every offset stays."""
    lower = text.lower()
    return lower if text.isupper() and len(lower) == len(text) else text


def _plain(text: Excerpt, unmarker: Unmarker) -> Excerpt:
    text = text.replaced(_ENTITY, lambda entity: html.unescape(entity[0]))
    for run in _TAG_LETTERS.finditer(text.text):
        letters = "".join(chr(ord(letter) - _TAG_OFFSET) for letter in run[0])
        unmarker.hidden.append(Excerpt(letters, text.cut(*run.span()).origins))
    text = text.replaced(_INVISIBLE, "")
    text = text.replaced(_RESTYLED, lambda letter: unicodedata.normalize("NFKC", letter[0]))
    text = text.replaced(_DARK_LETTER, lambda letter: unicodedata.name(letter[0][0])[-1].lower())
    text = unmarker.without_markdown(text.replaced(_PICTURES, _in_place_of_pictures))
    return text.replaced(_GAP, _in_place_of_line_break).stripped()


def _in_place_of_pictures(pictures: Match[str]) -> str:
    following = pictures.string[pictures.end() : pictures.end() + 1]
    return "" if following in ".,!?;:*_\n" else " "


def _in_place_of_line_break(gap: Match[str]) -> str:
    if gap[0].count("\n") > 1:
        return "\n\n"
    before = gap.string[max(gap.start() - 2, 0) : gap.start()]
    if before.endswith("-") and before[0].isalpha():
        return ""
    return "\n" if _NEW_THOUGHT.match(gap.string, gap.end()) else " "
