"""Text to vectors."""

from pathlib import Path

from icem_guard.logic.parts import EncoderSpec, Weights
from icem_guard.reading.encoders.base import Encoder
from icem_guard.reading.encoders.prompteol import load_prompteol
from icem_guard.reading.encoders.sentence import load_sentence_encoder

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# For readers that no saved model describes, so that they read alike on any machine.
PINNED_ENCODER = f"{DEFAULT_ENCODER}@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"


def load_encoder(
    spec: EncoderSpec,
    adapter: Weights,
    device: str,
    export: Path | None = None,
    scales: Weights | None = None,
) -> Encoder:
    if spec.kind == "prompteol":
        return load_prompteol(spec, device)
    return load_sentence_encoder(spec, adapter, scales or {}, device, export)
