"""The consent model as a torch module. It is apart so that an export runs without torch."""

from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from transformers import AutoModel

from icem_guard.reading.consent.exchanges import MARKS_OF_A_SEGMENT, SEGMENTS


class ConsentNetwork(nn.Module):
    """Gives two logits: that the answer accepts the proposal, and that the proposal is of this call."""

    def __init__(self, encoder: Path) -> None:
        super().__init__()
        # On a CPU, the fused attention's backward pass takes longer than all the rest.
        self.encoder: Any = AutoModel.from_pretrained(
            encoder, dtype=torch.float32, use_safetensors=True, attn_implementation="eager"
        ).requires_grad_(False)
        layers = ["query", "key", "value", "intermediate.dense", "output.dense"]
        inject_adapter_in_model(LoraConfig(r=24, lora_alpha=48, target_modules=layers), self.encoder)
        width = self.encoder.config.hidden_size
        self.marks = nn.Embedding(SEGMENTS * MARKS_OF_A_SEGMENT, width)
        nn.init.normal_(self.marks.weight, std=0.01)
        self.head = nn.Sequential(nn.Linear(SEGMENTS * width, 128), nn.GELU(), nn.Linear(128, 2))

    def forward(self, tokens: Tensor, mask: Tensor, marks: Tensor) -> tuple[Tensor]:
        embedded = self.encoder.get_input_embeddings()(tokens) + self.marks(marks)
        states = self.encoder(inputs_embeds=embedded, attention_mask=mask).last_hidden_state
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
