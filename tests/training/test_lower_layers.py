from copy import deepcopy

import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from icem_guard.compute.devices import pad
from icem_guard.compute.hub import fetch
from icem_guard.reading.encoders import DEFAULT_ENCODER
from icem_guard.training import lower_layers

pytestmark = pytest.mark.slow
WINDOWS = [[5, 6, 7, 8, 9], [9, 8], [7, 7, 6]]


def encoder_of(architecture, folder, layers=8):
    from icem_guard.reading.encoders.transformer import SentenceModule

    torch.manual_seed(0)
    sizes = {"vocab_size": 50, "hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = AutoConfig.for_model(architecture, **sizes, num_hidden_layers=layers, initializer_range=0.2)
    AutoModel.from_config(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(fetch(DEFAULT_ENCODER).folder).save_pretrained(folder)
    return SentenceModule(fetch(str(folder)))


@pytest.mark.parametrize(
    ("architecture", "room", "passes"),
    [*((name, 2**20, 2) for name in lower_layers._PLAIN_STACKS), ("bert", 0, 3)],
)
def test_kept_layers_give_the_whole_encoders_outputs(architecture, room, passes, tmp_path, monkeypatch):
    monkeypatch.setattr(lower_layers, "_BYTES_KEPT", room)
    encoder, lower_passes = encoder_of(architecture, tmp_path), []
    batches = [tuple(map(torch.from_numpy, pad(some))) for some in (WINDOWS[:2], WINDOWS[1:], WINDOWS)]
    # From a copy, since tuning a list begins with an encoder that has never run.
    whole = [deepcopy(encoder)(*batch) for batch in batches]
    kept = lower_layers.KeptLowerLayers(encoder, lower_layers.frozen_depth(encoder))
    encoder.backbone.encoder.layer[0].register_forward_hook(lambda *_: lower_passes.append(1))
    for (tokens, mask), (vectors, states) in zip(batches, whole, strict=True):
        found_vectors, found_states = kept(tokens, mask)
        assert torch.allclose(found_vectors, vectors, atol=0.05)
        assert torch.allclose(found_states[mask > 0], states[mask > 0], atol=0.05)
    assert len(lower_passes) == passes
    assert len(encoder.backbone.encoder.layer) == 8


@pytest.mark.parametrize(("architecture", "layers"), [("bert", 6), ("albert", 12)])
def test_a_shallow_or_unknown_encoder_is_tuned_whole(architecture, layers, tmp_path):
    assert lower_layers.frozen_depth(encoder_of(architecture, tmp_path, layers)) == 0
