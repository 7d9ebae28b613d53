import threading
from types import SimpleNamespace

import pytest
import torch

from icem_guard.compute.devices import (
    dtype_for,
    halving,
    overlapped,
    seeded,
    token_budget,
    with_precision,
    without_cudnn_attention,
)
from icem_guard.errors import ICEMError


def test_a_batch_that_runs_out_of_memory_is_halved():
    def run(batch):
        if len(batch) > 2 or -1 in batch:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return [2 * item for item in batch]

    assert halving(run, range(7)) == [0, 2, 4, 6, 8, 10, 12]
    with pytest.raises(ICEMError, match="out of memory on one text"):
        halving(run, [1, -1])


def test_what_a_gpu_computed_is_kept_apart_from_what_a_cpu_did(monkeypatch):
    monkeypatch.delenv("ICEM_GUARD_PRECISION", raising=False)
    assert (with_precision("model", "cpu"), dtype_for("cpu")) == ("model", torch.float32)
    assert (with_precision("model", "cuda:1"), dtype_for("cuda:1")) == ("model in float16", torch.float16)
    monkeypatch.setenv("ICEM_GUARD_PRECISION", "bfloat16")
    assert (with_precision("model", "cuda"), with_precision("model", "cpu")) == ("model in bfloat16", "model")
    monkeypatch.setenv("ICEM_GUARD_PRECISION", "half")
    with pytest.raises(ICEMError, match="Use one of: float16"):
        dtype_for("cuda")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_seeding_repeats_itself_and_leaves_the_callers_generator_alone(device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs CUDA")

    def draws(seed):
        torch.manual_seed(seed)
        with seeded(7, device):
            inside = torch.rand(1, device=device).item()
        return inside, torch.rand(1, device=device).item()

    (first, after), (second, _) = draws(1), draws(2)
    torch.manual_seed(1)
    assert (first, after) == (second, torch.rand(1, device=device).item())


def test_cudnn_attention_is_off_for_the_block_alone():
    with without_cudnn_attention("cuda:0"):
        assert not torch.backends.cuda.cudnn_sdp_enabled()
        assert torch.backends.cuda.flash_sdp_enabled()
    assert torch.backends.cuda.cudnn_sdp_enabled()


def test_a_larger_card_takes_larger_batches(monkeypatch):
    cards = {f"cuda:{size}": SimpleNamespace(total_memory=size * 2**30) for size in (1, 16, 141)}
    monkeypatch.setattr(torch.cuda, "get_device_properties", cards.get)
    assert list(map(token_budget, cards)) == [2_048, 16_384, 65_536]


def test_overlapped_work_runs_two_at_a_time_and_keeps_its_order():
    both = threading.Barrier(2, timeout=20)
    assert overlapped(lambda item: (both.wait(), -item)[1], range(6)) == [0, -1, -2, -3, -4, -5]
