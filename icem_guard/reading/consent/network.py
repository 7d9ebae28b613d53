"""The consent model as a torch module. It is apart so that an export runs without torch."""

from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from transformers import AutoModel

from icem_guard.reading.consent.exchanges import MARKS_OF_A_SEGMENT, SEGMENTS

# The marks come in above these, so that training takes no gradient through them.
_FROZEN_LAYERS = 2
_MARK_SCALE = 10  # A layer's states are about this much larger than the weights that a step moves.


class ConsentNetwork(nn.Module):
    """Gives two logits: that the answer accepts the proposal, and that the proposal is of this call."""

    def __init__(self, encoder: Path) -> None:
        super().__init__()
        # On a CPU, the fused attention's backward pass takes longer than all the rest.
        self.encoder: Any = AutoModel.from_pretrained(
            encoder, dtype=torch.float32, use_safetensors=True, attn_implementation="eager"
        ).requires_grad_(False)
        layers = ["query", "key", "value", "intermediate.dense", "output.dense"]
        tuned = list(range(_FROZEN_LAYERS, self.encoder.config.num_hidden_layers))
        adapter = LoraConfig(r=32, lora_alpha=64, target_modules=layers, layers_to_transform=tuned)
        inject_adapter_in_model(adapter, self.encoder)
        width = self.encoder.config.hidden_size
        self.marks = nn.Embedding(SEGMENTS * MARKS_OF_A_SEGMENT, width)
        nn.init.normal_(self.marks.weight, std=0.01)
        self.head = nn.Sequential(nn.Linear(SEGMENTS * width, 128), nn.GELU(), nn.Linear(128, 2))

    def forward(self, tokens: Tensor, mask: Tensor, marks: Tensor) -> tuple[Tensor]:
        states, padding = self.encoder.embeddings(tokens), (mask[:, None, None] - 1) * 1e4
        for at, layer in enumerate(self.encoder.encoder.layer):
            if at == _FROZEN_LAYERS:
                states = states + _MARK_SCALE * self.marks(marks)
            states = layer(states, padding)
        segments = torch.arange(SEGMENTS)[:, None]
        within = (marks[:, None] // MARKS_OF_A_SEGMENT == segments) * mask[:, None]  # (row, segment, token)
        means = (within / within.sum(dim=2, keepdim=True)).to(states.dtype) @ states
        return (self.head(means.flatten(1)),)

    def learned(self) -> dict[str, Tensor]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def merge_adapter(self) -> None:
        for module in self.encoder.modules():
            if isinstance(module, LoraLayer):
                module.merge()
