"""A sentence encoder, ready to embed."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.caches import cached_folder, digest
from icem_guard.compute.devices import dtype_for, in_batches, pad
from icem_guard.compute.graphs import GRAPH_VERSION, Graph, export_graph, onnx_graph, torch_graph
from icem_guard.compute.hub import Pretrained, fetch, loading
from icem_guard.logic.parts import EncoderSpec, Weights, weights_digest
from icem_guard.reading.encoders.windows import Windower
from icem_guard.reading.passages import plain_tokenizer

if TYPE_CHECKING:
    from icem_guard.reading.encoders.transformer import SentenceModule

_GRAPH_FILE = "encoder.onnx"
_TOKENIZER_FILE = "tokenizer.json"


class SentenceEncoder:
    def __init__(self, spec: EncoderSpec, tokenizer_json: str, graph: Graph, device: str) -> None:
        self.windows = Windower(plain_tokenizer(tokenizer_json), spec)
        self._graph, self._device = graph, device

    @classmethod
    def load(cls, spec: EncoderSpec, adapter: Weights, device: str) -> "SentenceEncoder":
        if device == "cpu":
            return cls.from_export(spec, exported_encoder(spec, adapter))
        module = _merged(fetch(spec.id, spec.revision), adapter).to(dtype_for(device))
        return cls(spec, module.tokenizer_json, torch_graph(module, device), device)

    @classmethod
    def from_export(cls, spec: EncoderSpec, folder: Path) -> "SentenceEncoder":
        tokenizer_json = (folder / _TOKENIZER_FILE).read_text(encoding="utf-8")
        return cls(spec, tokenizer_json, onnx_graph(folder / _GRAPH_FILE), "cpu")

    def embed(self, windows: Sequence[list[int]]) -> Array:
        lengths = [len(window) for window in windows]
        return np.stack(in_batches(lambda batch: self._graph(*pad(batch))[0], windows, lengths, self._device))


def exported_encoder(spec: EncoderSpec, adapter: Weights) -> Path:
    """The cached folder with this encoder as ONNX, its adapter merged in."""
    source = fetch(spec.id, spec.revision)

    def build(folder: Path) -> None:
        module = _merged(source, adapter)
        tokens, mask = pad([[5, 6, 7, 8], [5, 6, 7]])
        with loading(source, "an ONNX graph"):
            export_graph(module, {"tokens": tokens, "mask": mask}, 2, folder / _GRAPH_FILE)
        (folder / _TOKENIZER_FILE).write_text(module.tokenizer_json, encoding="utf-8")

    return cached_folder("encoders", digest(GRAPH_VERSION, source.identity, weights_digest(adapter)), build)


def _merged(source: Pretrained, adapter: Weights) -> "SentenceModule":
    from icem_guard.reading.encoders.transformer import SentenceModule

    module = SentenceModule(source)
    if adapter:
        module.add_adapter(adapter)
        module.merge_adapter()
    return module
