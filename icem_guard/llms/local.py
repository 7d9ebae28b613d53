"""An LLM in this process, under outlines. The engine beneath it is transformers or llama.cpp."""

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np
import torch
from jinja2 import TemplateError
from torch import Tensor

from icem_guard.compute.arrays import Array
from icem_guard.compute.devices import halving
from icem_guard.errors import ICEMError, first_line
from icem_guard.llms.base import ReplyError, Request, defuser
from icem_guard.llms.constraints import Constraints, schema_pattern
from icem_guard.llms.templates import Message

# Past this, a prompt takes minutes and gigabytes on a CPU.
LONGEST_CONTEXT = 4096
_RETRY_TEMPERATURE = 0.7
_RETRY_CHOICES = 20
# Reading the weights takes most of a step's time, so up to this many tokens cost about as much as one.
_TOKENS_IN_A_STEP = 12
_LONGEST_MATCH = 4


class Tokens(NamedTuple):
    shared: tuple[int, ...]  # a beginning that is computed once and kept
    rest: list[int]


class Step(NamedTuple):
    """An engine that takes one row at a time is given one token, and undoes none."""

    row: int
    undone: int  # how many of the row's last tokens were wrong guesses
    tokens: list[int]


# For each step, the logits after each of its tokens.
Advance = Callable[[Sequence[Step]], Sequence[Tensor]]


class Engine(Protocol):
    name: str
    identity: str
    context: int
    end_token: int
    control_tokens: list[str]
    rows_at_once: int
    lock: AbstractContextManager[object]

    def token_bytes(self) -> dict[int, bytes]: ...

    def tokenize_chat(self, turns: list[dict[str, str]], opening: str = "") -> list[int]: ...

    def begin(self, prompts: Sequence[Tokens]) -> tuple[Tensor, Advance]:
        """Each prompt's next logits, and the way to go on from them."""


class LocalLLM:
    def __init__(self, engine: Engine) -> None:
        self.name, self.identity, self.engine = engine.name, engine.identity, engine
        self._bytes = engine.token_bytes()
        self._constraints = Constraints(self._bytes, engine.end_token)
        self._defuse = defuser(engine.control_tokens)

    def fits(self, request: Request) -> bool:
        prompt = self._tokenize(request.messages, request.opening)
        return len(prompt) + request.max_tokens <= self.engine.context

    def generate(
        self, requests: Sequence[Request], on_text: Callable[[int, str], None] | None = None
    ) -> list[str | ICEMError]:
        replies: list[str | ICEMError] = [self._too_long()] * len(requests)
        prompts = {
            index: self._split(request.messages, request.opening)
            for index, request in enumerate(requests)
            if self.fits(request)
        }
        decode = partial(self._decode, requests, prompts, on_text)
        for batch in self._batches(prompts, self.engine.rows_at_once):
            with self.engine.lock:
                for index, reply in zip(batch, halving(decode, batch), strict=True):
                    replies[index] = reply
        return replies

    def choose(self, requests: Sequence[Request], options: Sequence[str]) -> Array:
        """Each option's probability after the opening, read from the masked logits of one pass."""
        pattern = "|".join(map(re.escape, options))
        prompts = dict(enumerate(self._split(request.messages, request.opening) for request in requests))
        if any(len(shared) + len(rest) >= self.engine.context for shared, rest in prompts.values()):
            raise self._too_long()
        allowed = (
            self._constraints.mask(pattern)(0, torch.zeros(max(self._bytes) + 1)).isfinite().nonzero()[:, 0]
        )
        begins = torch.tensor([_options_begun(self._bytes[token], options) for token in allowed.tolist()])

        def read(batch: Sequence[int]) -> Array:
            logits, _ = self.engine.begin([prompts[index] for index in batch])
            mass = logits[:, allowed].softmax(dim=1) @ begins
            return (mass / mass.sum(dim=1, keepdim=True)).numpy()

        with self.engine.lock:
            batches = self._batches(prompts, self.engine.rows_at_once)
            chances = np.stack([row for batch in batches for row in halving(read, batch)])
        if not np.isfinite(chances).all():
            raise ICEMError(f"'{self.name}' gave numbers that are not finite. Its weights may be damaged.")
        return chances

    def _decode(
        self,
        requests: Sequence[Request],
        prompts: dict[int, Tokens],
        on_text: Callable[[int, str], None] | None,
        batch: Sequence[int],
    ) -> list[str | ICEMError]:
        replies = [_Reply(requests[index], prompts[index], self._constraints) for index in batch]
        first, advance = self.engine.begin([prompts[index] for index in batch])
        logits: Sequence[Tensor] = first.split(1)
        writing = list(range(len(batch)))
        while True:
            for row, row_logits in zip(writing, logits, strict=True):
                replies[row].extend(row_logits, self._bytes)
                if on_text:
                    on_text(batch[row], replies[row].text)
            writing = [row for row in writing if replies[row].goes_on]
            if not writing:
                return [reply.outcome() for reply in replies]
            room = min(_TOKENS_IN_A_STEP, self.engine.rows_at_once) // len(writing) - 1
            logits = advance([replies[row].step(row, max(room, 0)) for row in writing])

    def _too_long(self) -> ICEMError:
        return ICEMError(
            f"The prompt does not fit the {self.engine.context:,} tokens that {self.name} reads."
        )

    @cached_property
    def _has_system_role(self) -> bool:
        """Some chat templates refuse a system turn, as Gemma 2's does, and some drop it."""
        question = {"role": "user", "content": "Why?"}
        try:
            told = self.engine.tokenize_chat([{"role": "system", "content": "Be brief."}, question])
            return told != self.engine.tokenize_chat([question])
        except (ValueError, TemplateError):
            return False

    def _tokenize(self, messages: Sequence[Message], opening: str = "") -> list[int]:
        if len(messages) > 1 and messages[0].role == "system" and not self._has_system_role:
            system, first, *rest = messages
            messages = [Message(first.role, f"{system.content}\n\n{first.content}"), *rest]
        turns = [{"role": role, "content": self._defuse(content)} for role, content in messages]
        try:
            return self.engine.tokenize_chat(turns, self._defuse(opening))
        except (ValueError, TemplateError) as error:
            raise ICEMError(
                f"{self.name} cannot chat. Use an instruction-tuned model. ({first_line(error)})"
            ) from None

    def _split(self, messages: Sequence[Message], opening: str = "") -> Tokens:
        """Splits before the last message, so that a prompt is computed alike whatever came before it."""
        tokens = self._tokenize(messages, opening)
        without_text = self._tokenize([*messages[:-1], Message(messages[-1].role, "")])
        pairs = enumerate(zip(tokens, without_text, strict=False))
        length = next((place for place, (ours, theirs) in pairs if ours != theirs), len(tokens) - 1)
        return Tokens(tuple(tokens[:length]), tokens[length:])

    @staticmethod
    def _batches(prompts: dict[int, Tokens], size: int) -> list[list[int]]:
        batches: list[list[int]] = [[]]
        for index in prompts:
            held = sum(len(prompts[other].rest) for other in [*batches[-1], index])
            # Every token of a batch attends over all of it, so long prompts go in smaller ones.
            if batches[-1] and (len(batches[-1]) == size or held > 128 * size):
                batches.append([])
            batches[-1].append(index)
        return batches if prompts else []


class _Reply:
    """One reply while it is being written."""

    def __init__(self, request: Request, prompt: Tokens, constraints: Constraints) -> None:
        self._request = request
        self._mask = constraints.mask(schema_pattern(request.schema)) if request.schema else None
        self._tokens = [*prompt.shared, *prompt.rest]
        self._guess: list[int] = []
        self._undone = 0
        self._random = torch.Generator().manual_seed(request.attempt)
        self._written: list[bytes] = []
        self._ended = False

    @property
    def text(self) -> str:
        return b"".join(self._written).decode(errors="ignore")

    @property
    def goes_on(self) -> bool:
        return not self._ended and len(self._written) < self._request.max_tokens

    def step(self, row: int, room: int) -> Step:
        """The last token, and a guess at the next ones. A reply often repeats words of its prompt."""
        self._guess = _what_followed(self._tokens)[:room]
        return Step(row, self._undone, [self._tokens[-1], *self._guess])

    def extend(self, logits: Tensor, token_bytes: dict[int, bytes]) -> None:
        """Each token is chosen from its own logits, so a guess changes only how soon it comes."""
        for place, guessed in enumerate([*self._guess, None]):
            token = self._chosen(logits[place])
            self._tokens.append(token)
            # Only control tokens have no bytes, and any of them ends the turn.
            self._ended = token not in token_bytes
            self._written.append(token_bytes.get(token, b""))
            self._undone = len(self._guess) - place
            if token != guessed or not self.goes_on:
                return

    def _chosen(self, logits: Tensor) -> int:
        if self._mask:
            logits = self._mask(self._tokens[-1], logits)
        if not self._request.attempt:
            return int(logits.argmax())
        best = logits.topk(_RETRY_CHOICES)
        chances = (best.values / _RETRY_TEMPERATURE).softmax(0)
        return int(best.indices[torch.multinomial(chances, 1, generator=self._random)])

    def outcome(self) -> str | ICEMError:
        if self._ended:
            return self.text
        return ReplyError(f"The reply did not end within {self._request.max_tokens} tokens.")


def _what_followed(tokens: list[int]) -> list[int]:
    """What came after the latest earlier place that ends most like `tokens` do: more after a closer match."""
    array = np.array(tokens)
    places, matched = np.flatnonzero(array[:-1] == array[-1]), 1
    for back in range(1, min(_LONGEST_MATCH, len(tokens))):
        longer = places[array[places - back] == array[-1 - back]]
        if not len(longer):
            break
        places, matched = longer, back + 1
    return tokens[places[-1] + 1 :][: 2 * matched] if len(places) else []


def _options_begun(token: bytes, options: Sequence[str]) -> list[float]:
    """Which option a first token stands for. One that could begin several counts for none."""
    exact = [option.encode() == token for option in options]
    begun = exact if any(exact) else [option.encode().startswith(token) for option in options]
    return [float(is_begun and sum(begun) == 1) for is_begun in begun]
