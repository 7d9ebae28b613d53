"""Runs a model's linear layers on oneDNN, which ships inside torch.

torch's default library takes twice as long for two rows as for one on AMD processors, so there a batch of
replies would gain nothing from being a batch.
"""

import ctypes
import platform

import torch
from torch import Tensor, nn


class _Linear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), None)
        self.bias = None if layer.bias is None else layer.bias.detach()

    def forward(self, rows: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, self.weight, self.bias, "none", [], "")
        return product


def use_onednn(model: nn.Module) -> None:
    """For inference on a CPU. It changes nothing on processors that oneDNN is not tuned for."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return
    # Only attention and feed-forward layers: some architectures read other layers' weights directly.
    for name in [name for name, _ in model.named_modules() if _is_projection(name)]:
        if type(layer := model.get_submodule(name)) is nn.Linear:
            model.set_submodule(name, _Linear(layer))
            _return_freed_memory()


def _return_freed_memory() -> None:
    """glibc would keep each replaced weight's memory and never reuse it, which doubles the LLM's size."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _is_projection(name: str) -> bool:
    parent, _, own = name.rpartition(".")
    return own == "lm_head" or (own.endswith("_proj") and parent.endswith(("self_attn", "mlp")))
