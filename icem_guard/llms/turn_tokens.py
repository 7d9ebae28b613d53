"""Tokenises a chat turn by turn, so that the turns which many prompts share are tokenised once."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import Any

_TURNS_KEPT = 256


class TurnTokenizer:
    """A tokenizer never joins text across one of its control tokens, so a prompt may be cut before each."""

    def __init__(self, tokenizer: Any) -> None:
        added = sorted(tokenizer.added_tokens_decoder.values(), key=lambda token: -len(token.content))
        self._added = re.compile("|".join(re.escape(token.content) for token in added))
        # These three kinds depend on the text before them.
        self._edges = {
            token.content for token in added if not (token.lstrip or token.normalized or token.single_word)
        }

        @lru_cache(_TURNS_KEPT)
        def encode(turn: str) -> tuple[int, ...]:
            return tuple(tokenizer.encode(turn, add_special_tokens=False, verbose=False))

        self._encode = encode

    def __call__(self, prompt: str) -> list[int]:
        cuts = [found.start() for found in self._added.finditer(prompt) if found[0] in self._edges]
        turns = (prompt[start:end] for start, end in pairwise([0, *cuts, len(prompt)]) if start < end)
        return [token for turn in turns for token in self._encode(turn)]
