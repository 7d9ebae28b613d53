"""The vectors that the training loop reads: fixed ones, or those of an encoder that is being tuned."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from icem_guard.compute.arrays import Array
from icem_guard.compute.devices import batches_by_length, chunked, pad, token_budget, tunes_in_bf16
from icem_guard.compute.progress import Progress
from icem_guard.engines import Ray, map_chunks
from icem_guard.reading.encoders.cache import Embed
from icem_guard.reading.encoders.transformer import SentenceModule
from icem_guard.reading.encoders.windows import Windows

_WINDOWS_PER_REPORT = 64
# Bounds the memory of one pass. Windows past twice this many are still read, but not learned from.
TOKENS_WITH_GRADIENT = 2_400


def embed_all(embed: Embed, windows: Windows, progress: Progress) -> Array:
    return embed_with(lambda: embed, windows, None, progress)


def embed_with(load: Callable[[], Embed], windows: Windows, engine: Ray | None, progress: Progress) -> Array:
    order = np.argsort([-len(window) for window in windows.tokens], kind="stable")
    chunks = chunked((windows.tokens[index] for index in order), _WINDOWS_PER_REPORT)
    vectors: list[Array] = []
    progress("Embedding", 0, len(order))
    for chunk in map_chunks(load, chunks, engine):
        vectors.extend(chunk)
        progress("Embedding", len(vectors), len(order))
    return np.stack(vectors)[np.argsort(order)]


class FixedFeatures:
    def __init__(self, vectors: Array, counts: list[int], device: str) -> None:
        self.module: nn.Module = nn.Identity()  # what there is to tune
        self.sizes: Array = np.zeros(len(counts))  # each text's tokens that a step must encode
        self._vectors = torch.tensor(vectors, device=device).split(counts)

    def __call__(self, rows: Array) -> tuple[Tensor, list[int]]:
        return torch.cat([self._vectors[row] for row in rows]), [len(self._vectors[row]) for row in rows]


class TunedFeatures:
    def __init__(self, encoder: SentenceModule, windows: Windows, device: str) -> None:
        encoder.add_adapter()
        self.module: nn.Module = encoder.to(device)
        self._device, self._in_bf16 = device, tunes_in_bf16(device)
        ends = np.cumsum(windows.counts)
        self._windows = [
            windows.tokens[end - count : end] for end, count in zip(ends, windows.counts, strict=True)
        ]
        self.sizes: Array = np.array([sum(map(len, text)) for text in self._windows])

    def __call__(self, rows: Array) -> tuple[Tensor, list[int]]:
        windows = [window for row in rows for window in self._windows[row]]
        batches = list(batches_by_length([len(window) for window in windows], 2 * token_budget(self._device)))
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
            vectors: Tensor = self.module(tokens, mask)[0]
        return vectors


# Called with some texts, either gives their windows' vectors and how many windows each text has.
Features = FixedFeatures | TunedFeatures
