"""Spares DeBERTa the work that short texts do not need, with no change to its outputs."""

from typing import Any

from torch import nn
from transformers.models.deberta_v2.modeling_deberta_v2 import DisentangledSelfAttention


def skip_unreached_distances(model: nn.Module) -> None:
    """Each layer would project 512 distances between tokens, and copy them all for every text in a batch.

    It depends on each batch's length, so a model that is to be exported must do without.
    """
    for layer in model.modules():
        if isinstance(layer, DisentangledSelfAttention) and layer.relative_attention:
            layer.register_forward_pre_hook(_narrowed, with_kwargs=True)


def _narrowed(layer: Any, given: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    distances = named["rel_embeddings"]  # from the furthest on one side to the furthest on the other
    middle = len(distances) // 2
    layer.pos_ebd_size = reach = min(middle, given[0].shape[1])
    return given, {**named, "rel_embeddings": distances[middle - reach : middle + reach]}
