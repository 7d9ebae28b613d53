"""Text to vectors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from icem_guard.compute.arrays import Array
from icem_guard.logic.parts import EncoderSpec, Weights
from icem_guard.reading.encoders.prompteol import PromptEOLEncoder
from icem_guard.reading.encoders.sentence import SentenceEncoder
from icem_guard.reading.encoders.windows import Windower

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class Encoder(Protocol):
    windows: Windower

    def embed(self, windows: Sequence[list[int]]) -> Array: ...


def load_encoder(spec: EncoderSpec, adapter: Weights, device: str, export: Path | None = None) -> Encoder:
    if spec.kind == "prompteol":
        return PromptEOLEncoder(spec, device)
    return (
        SentenceEncoder.from_export(spec, export) if export else SentenceEncoder.load(spec, adapter, device)
    )
