"""Measures the ranges in which an encoder's dense layers are rounded to eight bits.

They are fixed once, in training. Ranges that were taken from each batch would make a text's scores depend
on its neighbours.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from icem_guard.compute.arrays import Array
from icem_guard.compute.devices import batches_by_length, pad, token_budget
from icem_guard.logic.parts import Weights
from icem_guard.reading.encoders.transformer import SentenceModule

# In each block, the dense layers whose inputs are rounded. The key and the value share the query's.
ROUNDED = {
    "attending": "attention.self.query",
    "attended": "attention.output.dense",
    "widening": "intermediate.dense",
    "narrowing": "output.dense",
}
# A few channels are ten times the size of the rest. Each is shrunk by this power of its size, and the weights
# grow to match (SmoothQuant, Xiao et al. 2023). A channel below this percentile is taken to reach it, since
# the sample may have missed its peaks. Activations are zero for most tokens, so most of theirs are missed.
_USUAL, _AFTER_ACTIVATION = (0.6, 50), (0.75, 90)


def can_quantise(module: SentenceModule) -> bool:
    """Whether it is the plain BERT that `int8_graph` writes."""
    config: Any = module.backbone.config
    stages = [type(stage).__name__ for stage in module.stages]
    return (
        (config.model_type, getattr(config, "hidden_act", None)) == ("bert", "gelu")
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and stages in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
        and module.stages[1].pooling_mode in ("mean", "cls")
    )


def measure_scales(module: SentenceModule, windows: Sequence[list[int]]) -> tuple[Weights, list[Array]]:
    """For each input, what its channels are multiplied by and the range that they then have.

    With them come the windows' token states in full precision.
    """
    seen: dict[str, list[torch.Tensor]] = {}
    states: dict[int, Array] = {}

    def note(name: str, _: object, inputs: tuple[torch.Tensor]) -> None:
        seen.setdefault(name, []).extend(inputs[0][mask > 0].aminmax(dim=0))

    hooks = [
        block.get_submodule(path).register_forward_pre_hook(partial(note, f"{depth}.{name}"))
        for depth, block in enumerate(module.backbone.get_submodule("encoder.layer").children())
        for name, path in ROUNDED.items()
    ]
    with torch.inference_mode():
        for batch in batches_by_length(list(map(len, windows)), token_budget("cpu")):
            tokens, mask = map(torch.from_numpy, pad([windows[index] for index in batch]))
            rows = module(tokens, mask)[1].numpy()
            states |= {index: row[: len(windows[index])] for index, row in zip(batch, rows, strict=True)}
    for hook in hooks:
        hook.remove()
    scales = {}
    for name, rows in seen.items():
        extremes = torch.stack(rows).numpy()
        power, percentile = _AFTER_ACTIVATION if name.endswith("narrowing") else _USUAL
        sizes = np.abs(extremes).max(axis=0)
        channels = np.maximum(sizes, np.percentile(sizes, percentile)) ** -power
        shrunk = extremes * channels
        scales[f"{name}.channels"] = channels.astype(np.float32)
        scales[f"{name}.range"] = np.array([min(shrunk.min(), 0), max(shrunk.max(), 0)], dtype=np.float32)
    return scales, [states[index] for index in range(len(windows))]
