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
from icem_guard.llms.local import Step

KeysAndValues = Sequence[tuple[Tensor, Tensor]]


class Pack:
    def __init__(self, model: Any, beginnings: Sequence[KeysAndValues] = ((),)) -> None:
        self._model = model
        self.cache = DynamicCache()
        for beginning in beginnings:
            for layer, (keys, values) in enumerate(beginning):
                self.cache.update(keys, values, layer)
        lengths = [beginning[0][0].shape[2] if beginning else 0 for beginning in beginnings]
        # (row, cached token). Until prompts are read, the rows are the beginnings.
        self._sees = np.eye(len(lengths), dtype=bool).repeat(lengths, axis=1)
        self._positions = np.concatenate(list(map(np.arange, lengths)))  # each cached token's, in its prompt

    def read(
        self, prompts: Sequence[list[int]], after: Sequence[int] | None = None, **options: Any
    ) -> tuple[Any, Tensor]:
        """The model's output, and where each prompt's last token is in it. `after` names their beginnings."""
        tokens, sees, ends = self._grown(after or [0] * len(prompts), prompts)
        self._sees = sees[ends]
        last = torch.tensor(ends, device=self._model.device)
        return self._run(tokens, sees, logits_to_keep=last, **options), last

    def advance(self, steps: Sequence[Step]) -> Sequence[Tensor]:
        for row, undone, _ in steps:
            self._sees[row, np.flatnonzero(self._sees[row])[::-1][:undone]] = False
        rows, runs = [step.row for step in steps], [step.tokens for step in steps]
        tokens, sees, ends = self._grown(rows, runs)
        self._sees = np.pad(self._sees, [(0, 0), (0, len(tokens))])
        self._sees[rows] = sees[ends]
        logits: Tensor = self._run(tokens, sees).logits[0]
        return list(logits.float().cpu().split(list(map(len, runs))))

    def _grown(self, rows: Sequence[int], runs: Sequence[list[int]]) -> tuple[list[int], Any, list[int]]:
        """The new tokens once each run follows its row, what each of them sees, and each run's last."""
        places: dict[tuple[int, int], int] = {}  # (the previous token's place, token) to its own place
        ends = []
        for row, run in zip(rows, runs, strict=True):
            place = ~row
            for token in run:
                place = places.setdefault((place, token), len(places))
            ends.append(place)
        cached = self._sees.shape[1]
        sees = np.zeros((len(places), cached + len(places)), dtype=bool)
        for (previous, _), place in places.items():
            seen = sees[previous] if previous >= 0 else self._sees[~previous]
            sees[place, : len(seen)] = seen
            sees[place, cached + place] = True
        return [token for _, token in places], sees, ends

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


def can_pack(model: Any, exact: bool) -> bool:
    """Recurrent layers, and attention that ignores position ids, let packed prompts leak into each other."""
    prompts = [[11, 12, 13, 14], [11, 15, 16]]
    with torch.inference_mode():
        alone = model(input_ids=torch.tensor(prompts[1:], device=model.device)).logits[0, -1].float()
    try:
        packed = Pack(model).read(prompts)[0].logits[0, 1].float()
    except Exception:  # Such architectures fail in many ways, and all mean the same.
        return False
    tolerance = 1e-3 if exact else 3e-2
    return bool((packed - alone).abs().max() <= tolerance * alone.abs().max())
