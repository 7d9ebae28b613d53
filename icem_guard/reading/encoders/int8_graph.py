"""A BERT sentence encoder as an ONNX graph with eight-bit dense layers. It gives what `SentenceModule` does.

It is written node by node and not traced, so that padding is left out of everything but attention.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from icem_guard.compute.arrays import Array
from icem_guard.logic.parts import Weights
from icem_guard.reading.encoders.transformer import SentenceModule

_RUNTIMES_OWN = {"MatMulIntegerToFloat", "MultiHeadAttention", "Gelu"}
_RUNTIME = "com.microsoft"
_TOKENS, _MASK = "tokens_0", "mask_1"


class _Nodes:
    """Each call adds a node, and gives the name of its output. An array among its inputs is a constant."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(np.asarray(each)) for each in inputs]
        output, domain = f"{operator}_{len(self.nodes)}", _RUNTIME if operator in _RUNTIMES_OWN else None
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, array: Array) -> str:
        kind = {np.dtype(np.float64): np.float32, np.dtype(int): np.int64}.get(array.dtype, array.dtype)
        self.constants.append(numpy_helper.from_array(array.astype(kind), f"constant_{len(self.constants)}"))
        return self.constants[-1].name


def write_int8_graph(module: SentenceModule, scales: Weights, path: Path) -> None:
    """`module` is in double precision, so that no processor's own rounding can move a weight by a step."""
    bert = _Bert(module, scales)
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in bert.outputs()]
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"])
        for name in (_TOKENS, _MASK)
    ]
    graph = helper.make_graph(bert.add.nodes, "encoder", inputs, outputs, bert.add.constants)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    onnx.save(helper.make_model(graph, opset_imports=versions, ir_version=8), path)


class _Bert:
    """States are (token, width), for the real tokens of all windows in a row."""

    def __init__(self, module: SentenceModule, scales: Weights) -> None:
        self._module, self._scales = module, scales
        self._config: Any = module.backbone.config
        self._weights = {
            name.replace(".base_layer", ""): tensor.numpy()
            for name, tensor in module.backbone.state_dict().items()
        }
        self.add = add = _Nodes()
        flat = add("Reshape", _MASK, [-1])
        # Where each real token is in the padded batch, and the way back. Padding repeats a real token.
        self._real = add("Reshape", add("NonZero", flat), [-1])
        self._padded = add("Reshape", add("Sub", add("CumSum", flat, 0), 1), add("Shape", _MASK))
        self._visible = add("Cast", _MASK, to=TensorProto.INT32)

    def outputs(self) -> tuple[str, str]:
        add, layers = self.add, [self._embedded()]
        for depth in range(self._config.num_hidden_layers):
            layers.append(self._block(layers[-1], depth))
        first, early, last = (add("Gather", layers[at], self._padded) for at in (0, len(layers) // 3, -1))
        mask = add("Unsqueeze", add("Cast", _MASK, to=TensorProto.FLOAT), [1])
        shares = add("Div", mask, add("ReduceSum", mask, [2]))

        def mean(states: str) -> str:
            return add("Squeeze", add("MatMul", shares, states), [1])

        _, pooling, *normalising = self._module.stages
        sentence = mean(last) if pooling.pooling_mode == "mean" else add("Gather", last, 0, axis=1)
        sentence = add("LpNormalization", sentence) if normalising else sentence
        return add("Concat", sentence, mean(first), mean(early), axis=1), last

    def _embedded(self) -> str:
        add = self.add
        words, positions, segments = (
            self._weights[f"embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        tokens = add("Gather", add("Reshape", _TOKENS, [-1]), self._real)
        # The vocabulary is two thirds of the file even in half precision.
        found = add("Cast", add("Gather", words.astype(np.float16), tokens), to=TensorProto.FLOAT)
        placed = add("Gather", positions + segments[0], add("Mod", self._real, add("Shape", _MASK, start=1)))
        return self._normalised(found, placed, "embeddings")

    def _block(self, states: str, depth: int) -> str:
        add, block = self.add, f"encoder.layer.{depth}"
        own = [f"{block}.attention.self.{part}" for part in ("query", "key", "value")]
        parts = [
            add("Gather", part, self._padded) for part in self._dense(states, f"{depth}.attending", *own)
        ]
        heard = add(
            "MultiHeadAttention", *parts, "", self._visible, num_heads=self._config.num_attention_heads
        )
        heard = add("Gather", add("Reshape", heard, [-1, self._config.hidden_size]), self._real)
        [heard] = self._dense(heard, f"{depth}.attended", f"{block}.attention.output.dense")
        states = self._normalised(heard, states, f"{block}.attention.output")
        [wide] = self._dense(states, f"{depth}.widening", f"{block}.intermediate.dense")
        [narrow] = self._dense(add("Gelu", wide), f"{depth}.narrowing", f"{block}.output.dense")
        return self._normalised(narrow, states, f"{block}.output")

    def _dense(self, states: str, scale: str, *layers: str) -> list[str]:
        """The outputs of layers that have the same input, which is rounded once."""
        channels, (low, high) = self._scales[f"{scale}.channels"], self._scales[f"{scale}.range"].tolist()
        step = (high - low) / 255
        zero = np.uint8(round(-low / step))
        rounded = self.add("QuantizeLinear", self.add("Mul", states, channels), step, zero)
        outputs = []
        for layer in layers:
            weights, bias = (self._weights[f"{layer}.weight"] / channels).T, self._weights[f"{layer}.bias"]
            steps = np.abs(weights).max(axis=0).clip(min=1e-12) / 127
            whole = np.round(weights / steps).astype(np.int8)
            outputs.append(self.add("MatMulIntegerToFloat", rounded, whole, step, steps, zero, "", bias))
        return outputs

    def _normalised(self, first: str, second: str, layer: str) -> str:
        weight, bias = (self._weights[f"{layer}.LayerNorm.{name}"] for name in ("weight", "bias"))
        total = self.add("Add", first, second)
        return self.add("LayerNormalization", total, weight, bias, epsilon=self._config.layer_norm_eps)
