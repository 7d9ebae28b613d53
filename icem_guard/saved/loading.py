"""Makes a model's parts ready to read and to choose."""

from pathlib import Path

from icem_guard.logic.parts import Parts
from icem_guard.nn.heads import HEADS
from icem_guard.nn.heads.base import Head
from icem_guard.reading.annotators import Annotator
from icem_guard.reading.encoders import load_encoder
from icem_guard.reading.reader import Reader
from icem_guard.saved import older_formats


def load_networks(
    parts: Parts, annotator: Annotator | None, device: str, export: Path | None = None
) -> tuple[Reader, Head | None]:
    network = parts.manifest.network
    if network is None:
        return Reader(parts, annotator), None
    encoder = load_encoder(network.encoder, parts.group("adapter"), device, export, parts.group("int8"))
    reader, head = older_formats.classes_for(parts) or (Reader, HEADS[network.head])
    return reader(parts, annotator, encoder), head(parts)
