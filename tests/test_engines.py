import os
import signal

import pytest

from icem_guard.engines import Ray, map_chunks
from tests.support import needs_module


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")  # Ray leaves its log files and child processes to the collector.
def test_killing_a_worker_loses_and_repeats_no_chunk(tmp_path):
    needs_module("ray")
    killed = tmp_path / "killed"

    def load():
        def square(chunk):
            if chunk == 7 and not killed.exists():
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return chunk * chunk, os.getpid()

        return square

    squares, workers = zip(*map_chunks(load, range(20), Ray(workers=2)), strict=True)
    assert killed.exists()
    assert list(squares) == [chunk * chunk for chunk in range(20)]
    assert len(set(workers) - {os.getpid()}) >= 2
