"""The token states that training reads: fixed ones, or those of an encoder that is being tuned."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from icem_guard.compute.arrays import Array
from icem_guard.compute.deberta import skip_unreached_distances
from icem_guard.compute.devices import (
    Item,
    batches_by_length,
    chunked,
    in_batches,
    pad,
    token_budget,
    tunes_in_bf16,
)
from icem_guard.compute.progress import Progress, in_even_steps
from icem_guard.engines import Ray, map_chunks
from icem_guard.reading.encoders import load_encoder
from icem_guard.reading.encoders.base import Encoder
from icem_guard.reading.encoders.cache import Embed, embedder
from icem_guard.reading.encoders.choice import choose_encoder
from icem_guard.reading.encoders.transformer import SentenceModule
from icem_guard.reading.encoders.windows import Windows
from icem_guard.reading.pooling import mean_window
from icem_guard.training.lower_layers import KeptLowerLayers, frozen_depth

_WINDOWS_PER_REPORT = 64
_TEXTS_SAMPLED = 256
# Bounds the memory of one pass. Windows past twice this many are still read, but not learned from.
TOKENS_WITH_GRADIENT = 2_400


def embed_with(load: Callable[[], Embed], windows: Windows, engine: Ray | None, progress: Progress) -> Array:
    order = np.argsort([-len(window) for window in windows.tokens], kind="stable")
    chunks = chunked((windows.tokens[index] for index in order), _WINDOWS_PER_REPORT)
    vectors: list[Array] = []
    progress("Embedding", 0, len(order))
    for chunk in map_chunks(load, chunks, engine):
        vectors.extend(chunk)
        progress("Embedding", len(vectors), len(order))
    return np.stack(vectors)[np.argsort(order)]


def text_vectors(encoder_name: str, texts: Sequence[str], device: str, progress: Progress) -> Array:
    """The frozen encoder's embedding of each whole text."""
    spec, width, _ = choose_encoder(encoder_name, texts, device)
    encoder = load_encoder(spec, {}, device)
    windows = encoder.windows(texts)
    vectors = embed_with(lambda: embedder(spec, {}, encoder), windows, None, progress)
    return np.asarray(mean_window(vectors[:, :width], windows.counts))


class FrozenStates:
    """Each window's token states, encoded once. `summarise` turns a batch of them into one row a window."""

    summarise: Callable[[Tensor, Tensor], Tensor]

    def __init__(self, encoder: Encoder, windows: Windows, progress: Progress) -> None:
        def run(batch: Sequence[list[int]]) -> list[Tensor]:
            _, states, mask = encoder.run_tokens(batch)
            # In half the precision, since a large file's states are most of training's memory.
            return [
                torch.tensor(each[real > 0], dtype=torch.bfloat16)
                for each, real in zip(states, mask, strict=True)
            ]

        def encode(some: Sequence[list[int]]) -> list[Tensor]:
            return in_batches(run, some, list(map(len, some)), encoder.device)

        self.module: nn.Module = nn.Identity()
        self._device = encoder.device
        self._states = _by_text(
            list(in_even_steps(encode, windows.tokens, progress, "Embedding")), windows.counts
        )
        self.sizes: Array = np.array([sum(map(len, text)) for text in self._states])

    def __call__(self, rows: Array) -> tuple[Tensor, list[int]]:
        windows = [window for row in rows for window in self._states[row]]
        states = pad_sequence(windows, batch_first=True).to(self._device).float()
        mask = torch.arange(states.shape[1]) < torch.tensor(list(map(len, windows)))[:, None]
        return self.summarise(states, mask.to(self._device)), [len(self._states[row]) for row in rows]

    def sample(self) -> Array:
        """The token states of the first texts."""
        return (
            torch.cat([window for text in self._states[:_TEXTS_SAMPLED] for window in text]).float().numpy()
        )


class TunedFeatures:
    def __init__(
        self,
        encoder: SentenceModule,
        windows: Windows,
        device: str,
        summarise: Callable[[Tensor, Tensor], Tensor],
    ) -> None:
        """`summarise` makes one row a window from the token states and their mask."""
        self._summarise = summarise
        depth = frozen_depth(encoder)
        kept = KeptLowerLayers(encoder, depth) if depth else None
        encoder.add_adapter(within=kept.upper if kept else None)
        skip_unreached_distances(encoder)
        self.module: nn.Module = encoder.to(device)
        self._run: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] = kept or encoder
        self._device, self._in_bf16 = device, tunes_in_bf16(device)
        self._windows = _by_text(windows.tokens, windows.counts)
        self.sizes: Array = np.array([sum(map(len, text)) for text in self._windows])

    def __call__(self, rows: Array) -> tuple[Tensor, list[int]]:
        windows = [window for row in rows for window in self._windows[row]]
        batches = list(batches_by_length([len(window) for window in windows], token_budget(self._device)))
        vectors, tokens_read = [], 0
        for batch in batches:
            with torch.set_grad_enabled(torch.is_grad_enabled() and tokens_read < 2 * TOKENS_WITH_GRADIENT):
                vectors.append(self._encode([windows[index] for index in batch]))
            tokens_read += sum(len(windows[index]) for index in batch)
        in_order = np.argsort([index for batch in batches for index in batch])
        return torch.cat(vectors)[in_order.tolist()], [len(self._windows[row]) for row in rows]

    def _encode(self, windows: Sequence[list[int]]) -> Tensor:
        tokens, mask = (torch.from_numpy(array).to(self._device) for array in pad(windows))
        with torch.autocast(tokens.device.type, torch.bfloat16) if self._in_bf16 else nullcontext():
            _, states = self._run(tokens, mask)
        return self._summarise(states, mask)


def _by_text(windows: list[Item], counts: list[int]) -> list[list[Item]]:
    return [windows[start:end] for start, end in pairwise([0, *accumulate(counts)])]
