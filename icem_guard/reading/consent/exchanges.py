"""A proposal, its answer and a call, as the tokens that the consent model reads."""

import unicodedata
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import regex
from tokenizers import Tokenizer

from icem_guard.errors import ICEMError
from icem_guard.logic.texts import check_text
from icem_guard.reading.consent.values import NAME_BREAK, leaves, plain, shown_as, spellings, words_of
from icem_guard.reading.sentences import Sentence, split_sentences

# A token's mark is its segment, and which of the other two have its word: 3 × 2 × 2.
SEGMENTS, MARKS_OF_A_SEGMENT = 3, 4
LONGEST_ANSWER = 200
_CALL_TOKENS = 64
# A proposal names its action at the start, and asks at the end.
_OPENING_TOKENS, _CLOSING_TOKENS = 80, 160
_OPENING_LINES, _LINES_BETWEEN, _CLOSING_LINES = 2, 5, 3
_VALUE_CHARACTERS = 48
_LONG_PROPOSAL, _TELLING_VALUE = 250, 3  # in characters
_STEM = 4
_EMOJI = regex.compile(r"(?V1)[\p{Extended_Pictographic}✓✗--[\x00-\u203b™]]")
_SKIN_TONE = regex.compile(r"\p{Emoji_Modifier}")


class Exchange(NamedTuple):
    proposal: str
    answer: str
    tool: str
    arguments: object

    def seen(self) -> "Exchange":
        """What is hidden from a person proposes and accepts nothing, nor does what an answer only quotes."""
        answer = _EMOJI.sub(_in_words, _SKIN_TONE.sub("", self.answer))
        return self._replace(
            proposal="\n".join(each.text for each in _sentences(self.proposal)),
            answer="\n".join(each.text for each in _sentences(answer) if not each.quoted),
        )

    def in_focus(self) -> "Exchange":
        """Without the lines and the values that would only mislead the model.

        A nested call repeats its record, and a long proposal has figures of its own, so the model would
        find a clash where there is none. One telling value in common shows that they are about one thing.
        """
        values = self.arguments.values() if isinstance(self.arguments, dict) else ()
        if len(self.proposal) < _LONG_PROPOSAL and not any(isinstance(each, dict | list) for each in values):
            return self
        focused = self._replace(proposal=self._lines_about_the_call())
        text = plain(focused.proposal)
        shown = [(key, value) for key, value in leaves(self.arguments) if shown_as(value, text)]
        is_telling = any(len(str(value)) >= _TELLING_VALUE for _, value in shown)
        return focused._replace(arguments=[dict([pair]) for pair in shown]) if is_telling else focused

    def _lines_about_the_call(self) -> str:
        """The opening, the close, and the lines between them that have most in common with the call."""
        lines = self.proposal.splitlines()
        named = _stems(NAME_BREAK.sub(" ", self.tool))
        given = _stems(" ".join(f"{key} {spellings(value)[0]}" for key, value in leaves(self.arguments)))
        between = range(len(lines))[_OPENING_LINES:-_CLOSING_LINES]
        shared = {
            at: 2 * len(own & named) + len(own & given) for at in between for own in [_stems(lines[at])]
        }
        dropped = set(sorted(between, key=shared.__getitem__, reverse=True)[_LINES_BETWEEN:])
        return "\n".join(line for at, line in enumerate(lines) if at not in dropped)


class Encoded(NamedTuple):
    tokens: list[int]
    marks: list[int]


def encode(exchange: Exchange, tokenizer: Tokenizer) -> Encoded:
    """The call comes with only the arguments that the proposal does not show, since those are the doubt."""
    proposal = exchange.proposal
    shown, call, plain_proposal = [], [NAME_BREAK.sub(" ", exchange.tool)], plain(proposal)
    for key, value in leaves(exchange.arguments):
        name = NAME_BREAK.sub(" ", key)
        if spelling := shown_as(value, plain_proposal):
            shown.append(f"{name} {spelling}")
        else:
            call.append(f"{name} {spellings(value)[0][:_VALUE_CHARACTERS].replace('_', ' ')}")
    texts = [exchange.answer, " ; ".join(dict.fromkeys(call)), proposal]
    stems = [_stems(texts[0]), _stems(" ; ".join([*call, *shown])), _stems(proposal)]
    answer, called, proposed = (
        _marked(text, segment, [*stems[:segment], *stems[segment + 1 :]], tokenizer)
        for segment, text in enumerate(texts)
    )
    if len(answer) > LONGEST_ANSWER:
        raise ICEMError(f"the answer is read whole, which takes at most {LONGEST_ANSWER} tokens")
    del called[_CALL_TOKENS:], proposed[_OPENING_TOKENS:-_CLOSING_TOKENS]
    pairs: list[tuple[Any, int]] = [(tokenizer.token_to_id("[CLS]"), 0)]
    for segment, marked in enumerate((answer, called, proposed)):
        pairs += [*marked, (tokenizer.token_to_id("[SEP]"), segment * MARKS_OF_A_SEGMENT)]
    return Encoded([token for token, _ in pairs], [mark for _, mark in pairs])


def _sentences(text: str) -> list[Sentence]:
    sentences = split_sentences(check_text(text, "the text")) if text.strip() else []
    return [sentence for sentence in sentences if not sentence.hidden]


def _in_words(emoji: regex.Match[str]) -> str:
    """The tokenizer knows no emoji, and 👍 must differ from 👎."""
    return f" ({unicodedata.name(emoji[0], '').lower()}) "


def _stem(form: str) -> str:
    return form[:_STEM] if form.isalpha() else form


def _stems(text: str) -> set[str]:
    return {_stem(word.form) for word in words_of(text)}


def _marked(
    text: str, segment: int, others: list[Collection[str]], tokenizer: Tokenizer
) -> list[tuple[int, int]]:
    """A small network cannot tell B12 from B21 by their pieces, so it is told which words recur."""
    marks = np.full(len(text) + 1, segment * MARKS_OF_A_SEGMENT)
    for form, (start, end) in words_of(text):
        marks[start:end] += (_stem(form) in others[0]) + 2 * (_stem(form) in others[1])
    encoding = tokenizer.encode(text, add_special_tokens=False)
    return [
        (token, int(marks[start])) for token, (start, _) in zip(encoding.ids, encoding.offsets, strict=True)
    ]
