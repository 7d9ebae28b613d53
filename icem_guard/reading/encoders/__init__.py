"""Text to vectors."""

from collections.abc import Sequence
from typing import Protocol

from icem_guard.compute.arrays import Array
from icem_guard.logic.parts import EncoderSpec, Weights
from icem_guard.reading.encoders.windows import Windower

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class Encoder(Protocol):
    windows: Windower

    def embed(self, windows: Sequence[list[int]]) -> Array: ...


def load_encoder(spec: EncoderSpec, adapter: Weights, device: str) -> Encoder:
    if spec.kind == "prompteol":
        from icem_guard.reading.encoders.prompteol import PromptEOLEncoder

        return PromptEOLEncoder(spec, device)
    from icem_guard.reading.encoders.sentence import SentenceEncoder

    return SentenceEncoder.load(spec, adapter, device)
