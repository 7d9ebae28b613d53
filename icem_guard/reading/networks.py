"""A model's trained networks, ready to run on a device."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from icem_guard.compute.caches import cached_folder, digest
from icem_guard.compute.graphs import GRAPH_VERSION, Graph, export_graph, onnx_graph, torch_graph
from icem_guard.logic.parts import Network, Parts, weights_digest
from icem_guard.reading.encoders import Encoder, load_encoder
from icem_guard.reading.encoders.sentence import SentenceEncoder

if TYPE_CHECKING:
    from icem_guard.nn.concepts import ConceptLayer
    from icem_guard.nn.heads import HeadModule


class Networks(NamedTuple):
    encoder: Encoder
    concepts: Graph
    head: Graph


def load_networks(parts: Parts, network: Network, device: str, export: Path | None) -> Networks:
    if export:
        encoder: Encoder = SentenceEncoder.from_export(network.encoder, export)
    else:
        encoder = load_encoder(network.encoder, parts.group("adapter"), device)
    if device != "cpu":
        layer, head = torch_modules(parts, network)
        return Networks(encoder, torch_graph(layer, device), torch_graph(head, device))
    folder = export or exported_layers(parts, network)
    return Networks(encoder, onnx_graph(folder / "concepts.onnx"), onnx_graph(folder / "head.onnx"))


def torch_modules(parts: Parts, network: Network) -> tuple["ConceptLayer", "HeadModule"]:
    import torch

    from icem_guard.nn.concepts import ConceptLayer
    from icem_guard.nn.heads import HEADS

    concepts, labels = len(parts.task.concepts), len(parts.task.labels)
    layer, head = (
        ConceptLayer(len(parts.weights["concepts.mean"]), concepts),
        HEADS[network.head](concepts, labels),
    )
    for name, module in (("concepts", layer), ("head", head)):
        module.load_state_dict({key: torch.tensor(array) for key, array in parts.group(name).items()})
    return layer.eval(), head.eval()


def exported_layers(parts: Parts, network: Network) -> Path:
    def build(folder: Path) -> None:
        from icem_guard.nn.concepts import EMBEDDING_SIZE

        layer, head = torch_modules(parts, network)
        vectors = np.zeros((2, len(parts.weights["topic.weights"])), dtype=np.float32)
        pairs = np.zeros((2, layer.concepts, 2 * EMBEDDING_SIZE), dtype=np.float32)
        export_graph(layer, {"vectors": vectors}, 1, folder / "concepts.onnx")
        export_graph(head, {"pairs": pairs, "scores": pairs[:, :, 0]}, 1, folder / "head.onnx")

    return cached_folder("layers", digest(GRAPH_VERSION, weights_digest(parts.weights)), build)
