"""An LLM's linear layers on a CPU: in eight bits for a large model, or else on oneDNN where it is tuned.

torch's default library takes twice as long for two rows as for one on AMD processors, so there a batch of
replies would gain nothing from being a batch.
"""

import ctypes
import math
import platform
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn

_MIXED_TOGETHER = 64
# Without VNNI, x86 sums two products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT, _INPUT_ZERO = 127, 128
_ROWS_IN_CACHE = 64


class _FloatLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), None)
        self.bias = None if layer.bias is None else layer.bias.detach()

    def forward(self, rows: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, self.weight, self.bias, "none", [], "")
        return product


class Int8Linear(nn.Module):
    """Each token has a scale of its own, so its result does not depend on the others in its batch."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        parts = [_rounded(_mixed(rows.float()), _LARGEST_WEIGHT) for rows in weight.split(_ROWS_IN_CACHE)]
        steps = torch.cat([part.to(torch.int8) for part, _ in parts])
        self._scales = torch.cat([scales for _, scales in parts])[:, 0]
        self._bias = None if bias is None else bias.detach().float()
        self._steps = _packed(steps, self._scales) if _has_fbgemm() else steps

    def forward(self, rows: Tensor) -> Tensor:
        flat = _mixed(rows.reshape(-1, rows.shape[-1]))
        if isinstance(self._steps, Tensor):
            product: Tensor = torch._weight_int8pack_mm(flat, self._steps, self._scales)
        else:
            steps, scales = _rounded(flat, _LARGEST_INPUT)
            multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
            product = multiply(steps, 1.0, _INPUT_ZERO, self._steps).mul_(scales)
        return (product if self._bias is None else product + self._bias).reshape(*rows.shape[:-1], -1)


def use_onednn(model: nn.Module) -> None:
    """It changes nothing on processors that oneDNN is not tuned for."""
    if _has_onednn():
        _replace_projections(model, lambda _, layer: _FloatLinear(layer))


def use_int8(model: nn.Module, folder: Path) -> None:
    """`model` is mapped from the files in `folder`, in their own precision. The rest becomes float32."""
    files: dict[str, Path] = {}
    for file in folder.glob("*.safetensors"):
        with safe_open(file, "pt") as tensors:
            files |= dict.fromkeys(tensors.keys(), file)

    def quantised(name: str, layer: nn.Linear) -> nn.Module:
        if (key := f"{name}.weight") not in files:
            return Int8Linear(layer.weight.detach(), layer.bias)
        # What is read through the model's own mapping stays in memory until the last layer is replaced.
        with safe_open(files[key], "pt") as tensors:
            return Int8Linear(tensors.get_tensor(key), layer.bias)

    _replace_projections(model, quantised)
    model.float()


def _mixed(rows: Tensor) -> Tensor:
    """Spreads each value over its neighbours, so that one outlier does not round all the others to zero.

    It is a rotation, so a product of mixed inputs and mixed weights is unchanged.
    """
    size = math.gcd(rows.shape[1], _MIXED_TOGETHER)
    return (rows.reshape(-1, size) @ _hadamard(size)).view(rows.shape)


@cache
def _hadamard(size: int) -> Tensor:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2), _hadamard(size // 2))


def _rounded(rows: Tensor, largest: int) -> tuple[Tensor, Tensor]:
    """Whole numbers up to `largest`, in place, and the scale of each row."""
    scales = rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-12).div_(largest)
    return rows.div_(scales).round_(), scales


def _packed(steps: Tensor, scales: Tensor) -> object:
    """For FBGEMM. Without VNNI, oneDNN takes four times as long over one token."""
    zeros, engine = torch.zeros(len(steps), dtype=torch.long), torch.backends.quantized.engine
    torch.backends.quantized.engine = "fbgemm"
    try:
        # Quantised tensors are deprecated, so pyproject.toml bounds torch.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            weight = torch._make_per_channel_quantized_tensor(steps, scales.double(), zeros, 0)
        return torch.ops.quantized.linear_prepack(weight, None)
    finally:
        torch.backends.quantized.engine = engine


def _has_fbgemm() -> bool:
    return _has_onednn() and "fbgemm" in torch.backends.quantized.supported_engines


def _has_onednn() -> bool:
    return torch.backends.cpu.get_cpu_capability().startswith("AVX")


def _replace_projections(model: nn.Module, replacement: Callable[[str, nn.Linear], nn.Module]) -> None:
    # Only attention and feed-forward layers: some architectures read other layers' weights directly.
    for name in [name for name, _ in model.named_modules() if _is_projection(name)]:
        if type(layer := model.get_submodule(name)) is nn.Linear:
            model.set_submodule(name, replacement(name, layer))
            _return_freed_memory()


def _return_freed_memory() -> None:
    """glibc would keep each replaced weight's memory and never reuse it, which doubles the LLM's size."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _is_projection(name: str) -> bool:
    parent, _, own = name.rpartition(".")
    return own == "lm_head" or (own.endswith("_proj") and parent.endswith(("self_attn", "mlp")))
