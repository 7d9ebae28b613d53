"""The ONNX graphs with which a saved model runs alone."""

import shutil
from pathlib import Path

from icem_guard.errors import ICEMError
from icem_guard.logic.parts import Parts
from icem_guard.nn.layers import exported_layers
from icem_guard.reading.encoders.sentence import exported_encoder


def write_export(parts: Parts, folder: Path) -> None:
    network = parts.manifest.network
    if network is None or parts.manifest.annotator or network.encoder.kind != "sentence":
        raise ICEMError(
            "This model needs an LLM or an annotator for each prediction, so it cannot be exported. "
            "Train a supervised or generative one on a sentence encoder."
        )
    shutil.copytree(exported_encoder(network.encoder, parts.group("adapter")), folder)
    shutil.copytree(exported_layers(parts, network), folder, dirs_exist_ok=True)
