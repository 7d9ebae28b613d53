"""Runs a network on arrays: under ONNX Runtime on a CPU, and under torch elsewhere."""

import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.devices import PRECISION_VARIABLE
from icem_guard.errors import ICEMError, first_line

if TYPE_CHECKING:
    import torch

Graph: TypeAlias = Callable[..., list[Array]]

# Part of each cached graph's key. Raise it when an exported network's code changes.
GRAPH_VERSION = 1
# On a CPU, this fused node takes five times as long as the two that it replaces.
_SLOWER_FUSED = ["SkipLayerNormFusion"]


def onnx_graph(path: Path) -> Graph:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Idle threads that spin would take the cores from the LLM, and from our other graphs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Without VNNI, an x86 processor's fastest eight-bit kernel overflows. This has it use an exact one.
    options.add_session_config_entry("session.x64quantprecision", "1")
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        options.intra_op_num_threads = int(threads)

    def damaged(cause: str) -> ICEMError:
        return ICEMError(f"{path} is damaged. Restore it from a copy, or delete its folder. ({cause})")

    try:
        session = onnxruntime.InferenceSession(
            str(path), options, providers=["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSED
        )
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise damaged(first_line(error)) from None
    # The exporter drops inputs that a network ignores, so each input's name carries its position.
    places = {node.name: int(node.name.rpartition("_")[2]) for node in session.get_inputs()}

    def run(*arrays: Array) -> list[Array]:
        try:
            outputs: list[Array] = session.run(None, {name: arrays[place] for name, place in places.items()})
        except Exception as error:
            raise ICEMError(f"Cannot run {path}: {first_line(error)}") from error
        if not _finite(outputs):
            raise damaged("It gave numbers that are not finite.")
        return outputs

    return run


def torch_graph(module: "torch.nn.Module", device: str) -> Graph:
    import torch

    module.to(device).eval()

    def run(*arrays: Array) -> list[Array]:
        with torch.inference_mode():
            outputs = module(*(torch.from_numpy(array).to(device) for array in arrays))
        results = [output.float().cpu().numpy() for output in outputs]
        if not _finite(results):
            raise ICEMError(
                f"A network gave numbers that are not finite on '{device}'. Its weights are damaged, "
                f"or too large for half precision: try {PRECISION_VARIABLE}=float32."
            )
        return results

    return run


def _finite(outputs: list[Array]) -> bool:
    # NaN is above no threshold, so it would read as "nothing found", and a guard would pass the text.
    return all(np.isfinite(output).all() for output in outputs)


def export_graph(
    module: "torch.nn.Module", examples: Mapping[str, Array], free_axes: int, path: Path
) -> None:
    """Writes a module that returns a tuple. The first `free_axes` axes of its inputs may vary."""
    import torch

    names = [f"{name}_{place}" for place, name in enumerate(examples)]
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.cpu().eval(),
            tuple(torch.from_numpy(array) for array in examples.values()),
            str(path),
            input_names=names,
            dynamic_axes={name: dict(enumerate(["batch", "tokens"][:free_axes])) for name in names},
            opset_version=17,
            # Deprecated, so pyproject.toml bounds torch. Its successor takes three to six times as long
            # on a transformer, and every first use of a model would wait for that.
            dynamo=False,
        )
