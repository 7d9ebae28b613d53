"""Runs many prompts through a decoder as one sequence, in which each token sees only its own prompt.

Nothing is padded, a beginning that prompts share is computed once, and its cache is held once and not
once for each row.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from icem_guard.compute.devices import without_cudnn_attention

KeysAndValues = list[tuple[Tensor, Tensor]]


class Pack:
    def __init__(self, model: Any, shared: KeysAndValues | None = None) -> None:
        self._model = model
        self.cache = DynamicCache()
        for layer, (keys, values) in enumerate(shared or []):
            self.cache.update(keys, values, layer)
        self._sees = np.ones((0, self.cache.get_seq_length()), dtype=bool)  # (row, cached token)
        self._positions = np.arange(self.cache.get_seq_length())  # each cached token's, in its own prompt

    def read(self, prompts: Sequence[list[int]], **options: Any) -> tuple[Any, Tensor]:
        """The model's output, and where each prompt's last token is in it."""
        places: dict[tuple[int, int], int] = {}  # (the previous token's place, token) to its own place
        ends = []
        for prompt in prompts:
            place = -1
            for token in prompt:
                place = places.setdefault((place, token), len(places))
            ends.append(place)
        cached = self._sees.shape[1]
        sees = np.zeros((len(places), cached + len(places)), dtype=bool)
        sees[:, :cached] = True
        for (previous, _), place in places.items():
            if previous >= 0:
                sees[place] = sees[previous]
            sees[place, cached + place] = True
        self._sees = sees[ends]
        last = torch.tensor(ends, device=self._model.device)
        return self._run([token for _, token in places], sees, logits_to_keep=last, **options), last

    def advance(self, rows: Sequence[int], tokens: Sequence[int]) -> Tensor:
        fresh = np.zeros((len(self._sees), len(rows)), dtype=bool)
        fresh[rows, range(len(rows))] = True
        self._sees = np.hstack([self._sees, fresh])
        logits: Tensor = self._run(tokens, self._sees[list(rows)]).logits[0]
        return logits.float().cpu()

    def _run(self, tokens: Sequence[int], sees: Any, **options: Any) -> Any:
        device, positions = self._model.device, sees.sum(axis=1) - 1
        self._positions = np.concatenate([self._positions, positions])
        with torch.inference_mode(), without_cudnn_attention(self._model.device):
            return self._model(
                input_ids=torch.tensor([tokens], device=device),
                attention_mask=self._masks(sees, positions),
                position_ids=torch.from_numpy(positions).to(device)[None],
                cache=self.cache,
                use_cache=True,
                **options,
            )

    def _masks(self, sees: Any, positions: Any) -> Tensor | dict[str, Tensor]:
        """A model that is given a mask applies no sliding window of its own, so the mask must."""
        config = self._model.config.get_text_config()
        window = getattr(config, "sliding_window", None)
        kinds = set(getattr(config, "layer_types", None) or ["sliding_attention"])
        if not window or "sliding_attention" not in kinds:
            return self._mask(sees)
        sliding = self._mask(sees & (positions[:, None] - self._positions < window))
        return (
            sliding if len(kinds) == 1 else {"full_attention": self._mask(sees), "sliding_attention": sliding}
        )

    def _mask(self, sees: Any) -> Tensor:
        device, dtype = self._model.device, self._model.dtype
        hidden = torch.from_numpy(~sees).to(device)
        zeros = torch.zeros(hidden.shape, dtype=dtype, device=device)
        return zeros.masked_fill(hidden, torch.finfo(dtype).min)[None, None]


def can_pack(model: Any) -> bool:
    """Recurrent layers, and attention that ignores position ids, let packed prompts leak into each other."""
    prompts = [[11, 12, 13, 14], [11, 15, 16]]
    with torch.inference_mode():
        alone = model(input_ids=torch.tensor(prompts[1:], device=model.device)).logits[0, -1].float()
    try:
        packed = Pack(model).read(prompts)[0].logits[0, 1].float()
    except Exception:  # Such architectures fail in many ways, and all mean the same.
        return False
    tolerance = 1e-3 if model.dtype == torch.float32 else 3e-2
    return bool((packed - alone).abs().max() <= tolerance * alone.abs().max())
