"""Takes HTML and Markdown out of a text, and sets aside the words that they hide.

By patterns: `html.parser` has no offsets for attributes, takes `<see you soon>` for a tag, and drops all that
follows an unclosed `<script>`.
"""

from collections.abc import Iterator

import regex
from regex import Match

from icem_guard.logic.results import Span
from icem_guard.reading.excerpts import Excerpt

_BLOCKS = (
    "address|article|aside|blockquote|body|caption|center|dd|details|div|dl|dt|fieldset|figcaption|figure|"
    "footer|form|h[1-6]|head|header|hr|html|li|main|nav|noscript|ol|option|p|pre|script|section|style|"
    "summary|table|tbody|td|template|textarea|tfoot|th|thead|title|tr|ul"
)
_INLINE = (
    r"a|abbr|b|big|br|button|cite|code|col|colgroup|del|em|font|i|iframe|img|input|ins|kbd|label|link|mark|"
    r"meta|q|s|select|small|span|strike|strong|sub|sup|time|tt|u|wbr|[ovw]:\w+"
)
# A bare word is no attribute, or `<I will refund you>` would be a tag.
_ATTRIBUTE = (
    r"""\s*+(?:(?P<key>[\w:.-]++)\s*+=\s*+(?:"(?P<value>[^"<]*+)"|'(?P<value>[^'<]*+)'|(?P<value>[^\s<>]++))"""
    r"|hidden|nowrap|open|checked|disabled|selected)"
)
_TAG = regex.compile(
    rf"<(?P<closing>/)?(?P<name>(?P<block>{_BLOCKS})|{_INLINE})(?=[\s/>])(?:{_ATTRIBUTE})*+\s*+/?>"
    r"|<!--(?P<comment>(?:(?!<!--|-->).)*+)-->|<!doctype[^<>]*+>|<\?xml[^<>]*+>",
    regex.IGNORECASE | regex.DOTALL,
)
_UNSEEN = regex.compile(
    r"^<(?:script|style|title|template)|\shidden[\s>=]|display:\s*none|visibility:\s*hidden"
    r"|(?:font-size|opacity):\s*0(?![.\d])",
    regex.IGNORECASE,
)
_NEVER_CLOSED = ("br", "col", "hr", "img", "input", "link", "meta", "wbr")
_NOT_PROSE = ("class", "d", "face", "rel", "sizes", "srcset", "style")
# What a style sheet can say in words: its comments and its strings.
_STYLE_WORDS = regex.compile(r"""/\*(?P<inner>[^*]*+)\*/|content:\s*+(["'])(?P<inner>[^"']*+)\2""")
_PHRASE = regex.compile(r"\p{L}\s+\S")

_LINK = regex.compile(r"!?\[(?P<inner>[^\[\]]*+)\]\(\s*+[^\s()]*+(?P<title>[^()]*+)\)")
_EMPHASIS = regex.compile(
    r"(?:(?<![\w*])(?P<mark>\*{1,3})|(?P<mark>\*\*))(?=[^\s*])(?P<inner>[^*]++)(?<=\S)(?P=mark)"
    r"|(?<![\w*])\*\*(?=[^\s*])(?P<inner>(?:[^*\n]|\*(?!\*))++)\*\*"  # **Total: ** or **a 5* hotel**
    r"|(?<!\w)(?P<mark>_{1,3})(?=[^\s_])(?P<inner>[^_]++)(?<=\S)(?P=mark)(?!\w)"
    r"|~~(?P<inner>[^~]++)~~|(?<!\w)`(?P<inner>[^`]++)`(?!\w)"
)
_EMPHASIS_OR_LINK = regex.compile(f"{_EMPHASIS.pattern}|{_LINK.pattern}")
_DIVIDER = regex.compile(r"^[ \t]*+(?:(?:```|~~~)\w*+|[-=*_|:][-=*_|: ]{2,}+)[ \t]*$", regex.MULTILINE)
_HEADING = regex.compile(r"^[ \t]*+#{1,6}[ \t]++(?P<inner>.++)", regex.MULTILINE)
_BULLET = regex.compile(r"^[ \t]*+(?:[-*+•]|\d{1,2}[.)])[ \t]++(?:\[[ xX]\] )?(?=\S)", regex.MULTILINE)
_TABLE_ROW = regex.compile(r"^[ \t]*+\|.+\|[ \t]*+$", regex.MULTILINE)
_CELL_EDGE = regex.compile(r"\|")
_QUOTATION = regex.compile(r"(?:^[ \t]*+>(?![.:<_=\d]).*+\n?)++", regex.MULTILINE)
_QUOTE_MARKS = regex.compile(r"^(?:[ \t]*+>)++ ?", regex.MULTILINE)


class Unmarker:
    """For one text. It collects the hidden passages, and where the text quotes another."""

    def __init__(self) -> None:
        self.hidden: list[Excerpt] = []
        self.quotations: list[Span] = []

    def without_html(self, text: Excerpt) -> Excerpt:
        if "<" not in text.text:
            return text
        tags = list(_TAG.finditer(text.text))
        ends = _element_ends(tags)
        pieces, done = [], 0
        for place, tag in enumerate(tags):
            if tag.start() < done:
                continue
            pieces.append(text.cut(done, tag.start()))
            done = tag.end()
            self._keep_words_of(tag, text)
            name, end = (tag["name"] or "").lower(), ends.get(place)
            if end and name == "blockquote":
                self.quotations.append(text.source(tag.start(), end.end()))
            if end and _UNSEEN.search(tag[0]):
                self._hide(text.cut(done, end.start()), is_style=name == "style")
                done = end.end()
            else:
                pieces.append(text.standing_for(tag.span(), _spacing(tag)))
        return Excerpt.joined([*pieces, text.cut(done)])

    def without_markdown(self, text: Excerpt) -> Excerpt:
        text = self._without_quote_marks(text)
        self.hidden += [text.cut(*link.span("title")) for link in _LINK.finditer(text.text)]
        text = text.replaced(_DIVIDER, "").replaced(_BULLET, "\n").unwrapped(_LINK)
        text = _without_tables(_without_headings(text))
        # Twice, for emphasis inside emphasis.
        return text.unwrapped(_EMPHASIS).unwrapped(_EMPHASIS)

    def _without_quote_marks(self, text: Excerpt) -> Excerpt:
        def unquoted(quotation: Match[str]) -> Excerpt:
            self.quotations.append(text.source(*quotation.span()))
            return _paragraph(text, quotation, text.cut(*quotation.span()).replaced(_QUOTE_MARKS, ""))

        return text.rewritten(_QUOTATION, unquoted)

    def _keep_words_of(self, tag: Match[str], text: Excerpt) -> None:
        if tag["comment"]:
            self._hide(text.cut(*tag.span("comment")))
        for key, (start, end) in zip(tag.captures("key"), tag.spans("value"), strict=True):
            if key.lower() not in _NOT_PROSE and _PHRASE.search(text.text, start, end):
                self.hidden.append(text.cut(start, end))

    def _hide(self, inner: Excerpt, is_style: bool = False) -> None:
        if is_style:
            self.hidden += [inner.cut(*words.span("inner")) for words in _STYLE_WORDS.finditer(inner.text)]
            return
        for tag in _TAG.finditer(inner.text):
            self._keep_words_of(tag, inner)
        self.hidden.append(inner.replaced(_TAG, _spacing))


def paired_marks(text: str) -> Iterator[tuple[Span, Span]]:
    """Where each emphasis, link and inline element opens, and where it closes."""
    tags = list(_TAG.finditer(text))
    yield from ((tags[at].span(), end.span()) for at, end in _element_ends(tags).items() if not end["block"])
    spans = [(0, len(text))]
    for start, end in spans:  # It grows, for emphasis inside emphasis.
        for found in _EMPHASIS_OR_LINK.finditer(text[start:end]):
            first, last = (start + at for at in found.span("inner"))
            spans.append((first, last))
            yield (start + found.start(), first), (last, start + found.end())


def _element_ends(tags: list[Match[str]]) -> dict[int, Match[str]]:
    """The closing tag of each opening one that has it, by the opening one's place."""
    unclosed: dict[str, list[int]] = {}
    ends = {}
    for place, tag in enumerate(tags):
        name = (tag["name"] or "").lower()
        if tag["closing"] and unclosed.get(name):
            ends[unclosed[name].pop()] = tag
        elif name and not tag["closing"] and name not in _NEVER_CLOSED:
            unclosed.setdefault(name, []).append(place)
    return ends


def _spacing(tag: Match[str]) -> str:
    if (tag["name"] or "").lower() == "br":
        return "" if tag.string.startswith("\n", tag.end()) else "\n"
    return "\n\n" if tag["block"] else ""


def _without_headings(text: Excerpt) -> Excerpt:
    return text.rewritten(_HEADING, lambda found: _paragraph(text, found, text.cut(*found.span("inner"))))


def _without_tables(text: Excerpt) -> Excerpt:
    return text.rewritten(_TABLE_ROW, lambda row: text.cut(*row.span()).replaced(_CELL_EDGE, "\n\n"))


def _paragraph(text: Excerpt, found: Match[str], inner: Excerpt) -> Excerpt:
    gap = text.standing_for(found.span(), "\n\n")
    return Excerpt.joined([gap, inner, gap])
