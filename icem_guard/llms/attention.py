"""Attention in which the heads that share their keys are read as one.

Given a mask, transformers copies the keys and values for each head, which is slow on a CPU.
"""

from typing import Any

from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

_NAME = "icem_guard_grouped"


def use_grouped_attention(model: Any) -> None:
    if model.config._attn_implementation == "sdpa":
        AttentionInterface.register(_NAME, _attend)
        AttentionMaskInterface.register(_NAME, sdpa_mask)
        model.set_attn_implementation(_NAME)


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    rows, heads, tokens, width = query.shape
    if mask is None or mask.shape[1] > 1 or options.get("position_bias") is not None:
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    sharing = heads // key.shape[1]
    states = nn.functional.scaled_dot_product_attention(
        query.reshape(rows, -1, sharing * tokens, width),
        *(key, value, mask.repeat(1, 1, sharing, 1)),
        scale=options.get("scaling"),
    )
    return states.reshape(rows, heads, tokens, -1).transpose(1, 2).contiguous(), None
