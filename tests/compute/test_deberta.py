import pytest
import torch
from transformers import DebertaV2Config, DebertaV2Model

from icem_guard.compute.deberta import skip_unreached_distances


@pytest.mark.parametrize("shared_keys", [True, False])
def test_outputs_stay_as_they_were_at_every_length_in_any_order(shared_keys):
    torch.manual_seed(0)
    sizes = {"vocab_size": 50, "hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    distances = {"relative_attention": True, "position_buckets": 16, "pos_att_type": ["c2p", "p2c"]}
    config = DebertaV2Config(
        **sizes, **distances, num_hidden_layers=2, share_att_key=shared_keys, initializer_range=0.5
    )
    model = DebertaV2Model(config).eval()
    batches = [torch.randint(50, (2, length)) for length in (3, 60, 1, 9, 16, 17, 8)]
    before = [model(batch).last_hidden_state for batch in batches]
    skip_unreached_distances(model)
    for batch, expected in zip(batches, before, strict=True):
        assert torch.allclose(model(batch).last_hidden_state, expected, atol=1e-4)
