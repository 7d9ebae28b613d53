"""An encoder, ready to embed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.devices import in_batches, pad
from icem_guard.reading.encoders.windows import Windower


class Encoder(NamedTuple):
    windows: Windower
    run: Callable[[Sequence[list[int]]], Sequence[Array]]  # on one batch: its vectors, then any token states
    device: str

    def run_tokens(self, batch: Sequence[list[int]]) -> tuple[Array, Array, Array]:
        """Vectors, token states and their mask. An encoder with no token states has its vector as the one."""
        vectors, *states = self.run(batch)
        if not states:
            return vectors, vectors[:, None], np.ones((len(batch), 1))
        return vectors, states[0], pad(batch)[1]

    def embed(self, windows: Sequence[list[int]]) -> Array:
        lengths = [len(window) for window in windows]
        return np.stack(in_batches(lambda batch: self.run(batch)[0], windows, lengths, self.device))
