"""A deep encoder's lower half stays frozen in tuning, so each window need pass through it only once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from icem_guard.reading.encoders.transformer import SentenceModule

_FEWEST_LAYERS = 8
# In these, a layer's only input from the layers below is the token states.
_PLAIN_STACKS = ("bert", "roberta", "xlm-roberta", "mpnet", "deberta-v2")
# Windows past this are encoded anew in each epoch.
_BYTES_KEPT = 2**30


def frozen_depth(encoder: SentenceModule) -> int:
    config: Any = encoder.backbone.config
    if config.model_type not in _PLAIN_STACKS or config.to_dict().get("conv_kernel_size"):
        return 0
    depth: int = config.num_hidden_layers
    return depth // 2 if depth >= _FEWEST_LAYERS else 0


class KeptLowerLayers:
    """Gives what the encoder would, from the kept token states of its first `depth` layers."""

    def __init__(self, encoder: SentenceModule, depth: int) -> None:
        # transformers hooks the layers that it finds on the first pass, so that one must have them all.
        ones = torch.ones(1, 2, dtype=torch.long, device=next(encoder.parameters()).device)
        with torch.no_grad():
            encoder(ones, ones)
        stack: Any = encoder.backbone.encoder
        self._encoder, self._stack, encoder.whole_depth = encoder, stack, len(stack.layer)
        self._lower: nn.ModuleList = stack.layer[:depth]
        self.upper: nn.ModuleList = stack.layer[depth:]
        self._kept: dict[tuple[int, ...], tuple[Tensor, Tensor]] = {}
        self._room = _BYTES_KEPT

    def __call__(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        states, summaries = (each.to(tokens.device).float() for each in self._below(tokens, mask))
        with (
            self._only(self.upper),
            self.upper[0].register_forward_pre_hook(lambda _, given: (states, *given[1:])),
        ):
            vectors, above = self._encoder(tokens, mask)
        return torch.cat([vectors[:, : self._encoder.width], summaries], dim=1), above

    @torch.no_grad()
    def _below(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The token states under the upper half, and the part of each vector that the topic test reads."""
        windows = [tuple(row[:size]) for row, size in zip(tokens.tolist(), mask.sum(1).tolist(), strict=True)]
        found = {window: self._kept[window] for window in windows if window in self._kept}
        if missing := [row for row, window in enumerate(windows) if window not in found]:
            with self._only(self._lower):
                vectors, states = self._encoder(tokens[missing], mask[missing])
            for window, vector, own in zip((windows[row] for row in missing), vectors, states, strict=True):
                kept = own[: len(window)].to("cpu", torch.bfloat16)
                found[window] = kept, vector[self._encoder.width :].to("cpu", copy=True)
                self._room -= sum(each.nbytes for each in found[window])
                if self._room > 0:
                    self._kept[window] = found[window]
        below, summaries = zip(*map(found.__getitem__, windows), strict=True)
        return pad_sequence(list(below), batch_first=True), torch.stack(summaries)

    @contextmanager
    def _only(self, layers: nn.ModuleList) -> Iterator[None]:
        whole, self._stack.layer = self._stack.layer, layers
        try:
            yield
        finally:
            self._stack.layer = whole
