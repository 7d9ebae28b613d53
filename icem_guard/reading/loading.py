"""Makes a model's parts ready to read and to choose."""

from pathlib import Path

from icem_guard.logic.decider import Chooser
from icem_guard.logic.ordered import OrderedList
from icem_guard.logic.parts import Parts
from icem_guard.nn.layers import load_layers
from icem_guard.reading.annotators import Annotator
from icem_guard.reading.encoders import load_encoder
from icem_guard.reading.reader import Reader
from icem_guard.reading.sentence_reader import SentenceReader


def load_networks(
    parts: Parts, annotator: Annotator | None, device: str, export: Path | None = None
) -> tuple[Reader, Chooser | None]:
    network = parts.manifest.network
    if network is None:
        return Reader(parts, annotator), None
    encoder = load_encoder(network.encoder, parts.group("adapter"), device, export, parts.group("int8"))
    if parts.manifest.is_list:
        return SentenceReader(parts, annotator, encoder), OrderedList(parts.task, network)
    concept_layer, head = load_layers(parts, network, device, export)
    return Reader(parts, annotator, encoder, concept_layer), head
