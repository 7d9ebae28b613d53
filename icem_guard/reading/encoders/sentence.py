"""A sentence encoder: an ONNX graph on a CPU, and a torch module elsewhere."""

from pathlib import Path
from typing import TYPE_CHECKING

from icem_guard.compute.caches import cached_folder, digest
from icem_guard.compute.devices import dtype_for, pad
from icem_guard.compute.graphs import GRAPH_VERSION, export_graph, onnx_graph, torch_graph
from icem_guard.compute.hub import Pretrained, fetch, loading
from icem_guard.logic.parts import EncoderSpec, Weights, weights_digest
from icem_guard.reading.encoders.base import Encoder
from icem_guard.reading.encoders.windows import Windower

if TYPE_CHECKING:
    from icem_guard.reading.encoders.transformer import SentenceModule

_GRAPH_FILE = "encoder.onnx"
_OUTPUTS = ("vectors", "token states")
_TOKENIZER_FILE = "tokenizer.json"


def load_sentence_encoder(
    spec: EncoderSpec, adapter: Weights, scales: Weights, device: str, export: Path | None
) -> Encoder:
    """Only a CPU has the eight-bit kernels, so `scales` mean nothing elsewhere."""
    if device == "cpu":
        folder = export or exported_encoder(spec, adapter, scales)
        tokenizer_json = (folder / _TOKENIZER_FILE).read_text(encoding="utf-8")
        graph = onnx_graph(folder / _GRAPH_FILE)
    else:
        module = merged_module(fetch(spec.source, spec.revision), adapter).to(dtype_for(device))
        tokenizer_json, graph = module.tokenizer_json, torch_graph(module, device)
    return Encoder(Windower(tokenizer_json, spec), lambda batch: graph(*pad(batch)), device)


def exported_encoder(spec: EncoderSpec, adapter: Weights, scales: Weights) -> Path:
    """The cached folder with this encoder as ONNX, its adapter merged in. With `scales` it is quantised."""
    source = fetch(spec.source, spec.revision)

    def build(folder: Path) -> None:
        module = merged_module(source, adapter)
        tokens, mask = pad([[5, 6, 7, 8], [5, 6, 7]])
        with loading(source, "an ONNX graph"):
            export_graph(module, {"tokens": tokens, "mask": mask}, 2, folder / _GRAPH_FILE)
        (folder / _TOKENIZER_FILE).write_text(module.tokenizer_json, encoding="utf-8")

    def build_int8(folder: Path) -> None:
        from icem_guard.reading.encoders.int8_graph import write_int8_graph

        module = merged_module(source, adapter, in_double=True)
        write_int8_graph(module, scales, folder / _GRAPH_FILE)
        (folder / _TOKENIZER_FILE).write_text(module.tokenizer_json, encoding="utf-8")

    key = digest(GRAPH_VERSION, _OUTPUTS, source.identity, weights_digest({**adapter, **scales}))
    return cached_folder("encoders", key, build_int8 if scales else build)


def merged_module(source: Pretrained, adapter: Weights, *, in_double: bool = False) -> "SentenceModule":
    from icem_guard.reading.encoders.transformer import SentenceModule

    module = SentenceModule(source)
    if adapter:
        module.add_adapter(adapter)
    if in_double:
        module.double()
    module.merge_adapter()
    return module
