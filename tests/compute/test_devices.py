import pytest
import torch

from icem_guard.compute.devices import halving
from icem_guard.errors import ICEMError


def test_a_batch_that_runs_out_of_memory_is_halved():
    def run(batch):
        if len(batch) > 2 or -1 in batch:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return [2 * item for item in batch]

    assert halving(run, range(7)) == [0, 2, 4, 6, 8, 10, 12]
    with pytest.raises(ICEMError, match="out of memory on one text"):
        halving(run, [1, -1])
