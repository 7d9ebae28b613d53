"""Divides texts into the windows of tokens that an encoder reads."""

from collections.abc import Sequence
from typing import NamedTuple

from icem_guard.logic.parts import EncoderSpec
from icem_guard.reading.spans import plain_tokenizer, window_ranges


class Windows(NamedTuple):
    tokens: list[list[int]]
    counts: list[int]  # how many belong to each text


class Windower:
    def __init__(self, tokenizer_json: str, spec: EncoderSpec) -> None:
        tokenizer = plain_tokenizer(tokenizer_json)
        self.tokenizer, self.size = tokenizer, spec.window
        self.by_clause, self.in_context = spec.by_clause, spec.in_context
        sample = tokenizer.encode("a")
        marks = sample.special_tokens_mask
        first, last = marks.index(0), len(marks) - marks[::-1].index(0)
        prefix, suffix = (
            tokenizer.encode(part, add_special_tokens=False).ids for part in (spec.prefix, spec.suffix)
        )
        self.opening: list[int] = sample.ids[:first] + prefix
        self.closing: list[int] = suffix + (sample.ids[last:] if spec.kind == "sentence" else [])

    def __call__(self, texts: Sequence[str]) -> Windows:
        windows = Windows([], [])
        for text in texts:
            encoding = self.tokenizer.encode(text, add_special_tokens=False)
            tokens = encoding.ids
            ranges = window_ranges(text, encoding.offsets, self.size)
            windows.tokens.extend(self.opening + tokens[start:end] + self.closing for start, end in ranges)
            windows.counts.append(len(ranges))
        return windows
