"""PromptEOL: a decoder LLM is asked for a text's meaning in one word, and its state there is the vector."""

from collections.abc import Sequence

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.devices import in_batches
from icem_guard.llms import load_transformers
from icem_guard.logic.parts import EncoderSpec
from icem_guard.reading.encoders.windows import Windower
from icem_guard.reading.passages import plain_tokenizer


class PromptEOLEncoder:
    def __init__(self, spec: EncoderSpec, device: str) -> None:
        self._engine = load_transformers(spec.id, spec.revision, device)
        self.windows = Windower(plain_tokenizer(self._engine.tokenizer.backend_tokenizer.to_str()), spec)

    def embed(self, windows: Sequence[list[int]]) -> Array:
        lengths = [len(window) for window in windows]
        return np.stack(in_batches(self._engine.final_states, windows, lengths, self._engine.device))
