"""A model's trained concept layer and head, ready to run on a device."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from icem_guard.compute.caches import cached_folder, digest
from icem_guard.compute.graphs import GRAPH_VERSION, Graph, export_graph, onnx_graph, torch_graph
from icem_guard.logic.decider import Chooser
from icem_guard.logic.parts import Network, Parts, weights_digest
from icem_guard.nn.embeddings import EMBEDDING_SIZE
from icem_guard.nn.heads import saved_head

if TYPE_CHECKING:
    from icem_guard.nn.concepts import ConceptLayer
    from icem_guard.nn.head_network import HeadNetwork


def load_layers(parts: Parts, network: Network, device: str, export: Path | None) -> tuple[Graph, Chooser]:
    if device == "cpu":
        folder = export or exported_layers(parts)
        layer, head = (onnx_graph(folder / name) for name in ("concepts.onnx", "head.onnx"))
    else:
        layer, head = (torch_graph(module, device) for module in torch_layers(parts))
    return layer, saved_head(parts.manifest)(parts.task, network, head)


def torch_layers(parts: Parts) -> tuple["ConceptLayer", "HeadNetwork"]:
    import torch

    from icem_guard.nn.concepts import ConceptLayer
    from icem_guard.nn.head_network import HeadNetwork

    concepts, labels = len(parts.task.concepts), len(parts.task.labels)
    layer = ConceptLayer(len(parts.weights["concepts.mean"]), concepts)
    head = HeadNetwork(saved_head(parts.manifest), concepts, labels)
    for name, module in (("concepts", layer), ("head", head)):
        module.load_state_dict({key: torch.tensor(array) for key, array in parts.group(name).items()})
    return layer.eval(), head.eval()


def exported_layers(parts: Parts) -> Path:
    def build(folder: Path) -> None:
        layer, head = torch_layers(parts)
        vectors = np.zeros((2, len(parts.weights["topic.weights"])), dtype=np.float32)
        pairs = np.zeros((2, layer.concepts, 2 * EMBEDDING_SIZE), dtype=np.float32)
        export_graph(layer, {"vectors": vectors}, 1, folder / "concepts.onnx")
        export_graph(head, {"pairs": pairs, "scores": pairs[:, :, 0]}, 1, folder / "head.onnx")

    return cached_folder("layers", digest(GRAPH_VERSION, weights_digest(parts.weights)), build)
