"""An encoder, ready to embed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from icem_guard.compute.arrays import Array
from icem_guard.compute.devices import in_batches
from icem_guard.reading.encoders.windows import Windower


class Encoder(NamedTuple):
    windows: Windower
    run: Callable[[Sequence[list[int]]], Array]  # on one batch
    device: str

    def embed(self, windows: Sequence[list[int]]) -> Array:
        return np.stack(in_batches(self.run, windows, [len(window) for window in windows], self.device))
