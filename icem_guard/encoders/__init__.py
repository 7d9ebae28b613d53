"""Text to vectors."""

from collections.abc import Sequence
from typing import Protocol

from icem_guard.encoders.windows import Windower
from icem_guard.graphs import Array
from icem_guard.parts import EncoderSpec, Weights

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class Encoder(Protocol):
    windows: Windower

    def embed(self, windows: Sequence[list[int]]) -> Array: ...


def load_encoder(spec: EncoderSpec, adapter: Weights, device: str) -> Encoder:
    if spec.kind == "prompteol":
        from icem_guard.encoders.prompteol import PromptEOLEncoder

        return PromptEOLEncoder(spec, device)
    from icem_guard.encoders.sentence import SentenceEncoder

    return SentenceEncoder.load(spec, adapter, device)
