"""How a long text divides into windows and clauses."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from tokenizers import Tokenizer

from icem_guard.logic.results import Span

MAX_CLAUSE_CHARACTERS = 160

_SENTENCE_END = re.compile(r"[.!?…][\"'”’)]*(?=\s)|[。！？\n]")
_CLAUSE_END = re.compile(
    _SENTENCE_END.pattern
    + r"|[,;:](?=\s)|[，；—]|\s-(?=\s)|(?<=[a-z])[.!?](?=[A-Z])"
    + r"|\.\.+|…|\s(?=(?:but|although|even though|however)\b|and \w+ \w)"
    # These also end or continue a clause, as in "for a while" and "as though".
    + r"|(?<!\beven)(?<!\ba)(?<!\bas)(?<!\bnot)\s(?=(?:though|while|yet) \w)"
)
_CLAUSE_BODY = re.compile(r"[\s,;:.!?—-]*(?:(?:but|and|yet)\s+)?(.*[^\s,;:.!?，；。！？—-])", re.DOTALL)


def plain_tokenizer(serialised: str) -> Tokenizer:
    """A tokenizer that cuts nothing, and reads `[SEP]` or `<|im_end|>` in a text as ordinary characters."""
    tokenizer = Tokenizer.from_str(serialised)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return tokenizer


def window_ranges(text: str, offsets: Sequence[Span], size: int) -> list[Span]:
    """Ranges of at most `size` tokens that cover all tokens, ending with a sentence where one ends."""
    if len(offsets) <= size:
        return [(0, len(offsets))]
    starts = [start for start, _ in offsets]
    breaks = [bisect_left(starts, found.end()) for found in _SENTENCE_END.finditer(text)]
    ranges, start = [], 0
    while len(offsets) - start > size:
        last = bisect_right(breaks, start + size) - 1
        if last >= 0 and breaks[last] > start:
            ranges.append((start, breaks[last]))
            start = breaks[last]
        else:
            ranges.append((start, start + size))
            # A cut inside a sentence may split a phrase, so the next window reads that part again.
            start += size - size // 8
    return [*ranges, (start, len(offsets))]


def clause_spans(text: str) -> list[Span]:
    """The text's clauses in order, without the punctuation and conjunctions between them."""
    spans, start = [], 0
    for boundary in [*(found.end() for found in _CLAUSE_END.finditer(text)), len(text)]:
        while start < boundary:
            end = min(boundary, start + MAX_CLAUSE_CHARACTERS)
            if end < boundary:
                space = text.rfind(" ", start + 1, end)
                end = space if space > 0 else end
            if body := _CLAUSE_BODY.match(text, start, end):
                spans.append(body.span(1))
            start = end
    return spans or [(0, min(len(text), MAX_CLAUSE_CHARACTERS))]
