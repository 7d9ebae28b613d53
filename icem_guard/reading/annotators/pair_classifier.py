"""An entailment checkpoint as a torch module. It is apart so that a cached export runs without torch."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, AutoTokenizer


class PairClassifier(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self.model: Any = AutoModelForSequenceClassification.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
        )

    def forward(self, tokens: Tensor, mask: Tensor, segments: Tensor) -> tuple[Tensor]:
        inputs = {
            "input_ids": tokens.masked_fill(mask == 0, self.tokenizer.pad_token_id),
            "attention_mask": mask,
        }
        if getattr(self.model.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = segments
        return (self.model(**inputs).logits,)
