import subprocess
import sys

import pytest

GROWTH = """
import re
import torch
from icem_guard.llms.onednn import use_onednn

def resident():
    return int(re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024

# Once a large block has been freed, glibc puts smaller ones on its heap.
torch.ones(7_000_000)
layers = {f"n{number}_proj": torch.nn.Linear(1024, 1024) for number in range(64)}
model = torch.nn.ModuleDict({"mlp": torch.nn.ModuleDict(layers)})
del layers
size, before = sum(weights.nbytes for weights in model.parameters()), resident()
use_onednn(model)
print((resident() - before) / size)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_converting_a_model_does_not_keep_its_old_weights():
    printed = subprocess.run([sys.executable, "-c", GROWTH], capture_output=True, text=True, check=True)
    assert float(printed.stdout) < 0.1
