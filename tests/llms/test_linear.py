import subprocess
import sys

import pytest
import torch

from icem_guard.compute.hub import fetch
from icem_guard.llms import linear, transformers_engine
from icem_guard.llms.base import Request
from icem_guard.llms.templates import Message
from tests.support import SMALL_LLM

GROWTH = """
import re
import torch
from icem_guard.llms.linear import use_onednn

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


@pytest.mark.parametrize("fbgemm", [linear._has_fbgemm(), False])
@pytest.mark.parametrize("width", [256, 96])
def test_eight_bits_survive_an_outlier_and_do_not_depend_on_the_batch(monkeypatch, fbgemm, width):
    monkeypatch.setattr(linear, "_has_fbgemm", lambda: fbgemm)
    torch.manual_seed(0)
    weight, bias, rows = torch.randn(70, width), torch.randn(70), torch.randn(1, 3, width)
    weight[:, 5], rows[0, 1, 5] = 0, 100
    layer, exact = linear.Int8Linear(weight, bias), rows @ weight.T + bias
    assert (layer(rows) - exact).std() < 0.1 * exact.std()
    assert torch.allclose(layer(rows)[:, :1], layer(rows[:, :1]), atol=1e-4)


@pytest.mark.slow
def test_a_large_llm_runs_in_eight_bits_unless_full_precision_is_asked_for(small_llm, monkeypatch):
    monkeypatch.setattr(transformers_engine, "_LARGE_FROM_PARAMETERS", 1e8)
    engine = transformers_engine.TransformersEngine(fetch(SMALL_LLM), "cpu")
    assert isinstance(engine.model.lm_head, linear.Int8Linear) and engine.identity != small_llm.identity
    asked = Request([Message("user", "What is the capital of France?")], max_tokens=30)
    assert "Paris" in engine.llm.generate([asked])[0]
    monkeypatch.setenv("ICEM_GUARD_PRECISION", "float32")
    assert transformers_engine._precision(fetch(SMALL_LLM), "cpu") == "float32"
