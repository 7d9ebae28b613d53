"""A sentence-transformers model as a torch module, with its own pooling and an optional LoRA adapter."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from peft import LoraConfig, get_peft_model_state_dict, inject_adapter_in_model, set_peft_model_state_dict
from peft.tuners.lora import LoraLayer
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn

from icem_guard.compute.hub import Pretrained, loading
from icem_guard.errors import ICEMError
from icem_guard.logic.parts import Weights

_STATIC = re.compile(rb'StaticEmbedding"|"model2vec"')


def refuse_static(source: Pretrained) -> None:
    described = [source.folder / name for name in ("modules.json", "config.json")]
    if any(_STATIC.search(path.read_bytes()) for path in described if path.is_file()):
        raise ICEMError(
            f"'{source.id}' is a static embedding (model2vec) model. It has no transformer layers, which "
            "tuning and the topic test read. Choose a transformer, such as all-MiniLM-L6-v2."
        )


def choose_prompt(prompts: Mapping[str, str | None], default: str | None) -> str:
    """The default prompt, or else the one for classification or for queries, however its key is spelled."""
    if prompts.get(default or ""):
        return prompts[default or ""] or ""
    words = {key: re.findall("[a-z0-9]+", key.lower()) for key, prompt in prompts.items() if prompt}
    for purpose in ("classification", "classify", "query"):
        # The plainest key wins: "Classification" over "pair-classification".
        if keys := [key for key in words if purpose in words[key]]:
            return prompts[min(keys, key=len)] or ""
    return ""


@contextmanager
def _no_report_of_unused_weights() -> Iterator[None]:
    """An entailment model's classifier is left out on purpose. Missing weights are still reported."""

    def matters(record: logging.LogRecord) -> bool:
        return "UNEXPECTED" not in record.getMessage() or "MISSING" in record.getMessage()

    reporter = logging.getLogger("transformers.modeling_utils")
    reporter.addFilter(matters)
    try:
        yield
    finally:
        reporter.removeFilter(matters)


class SentenceModule(nn.Module):
    """Each vector is the sentence embedding, then a summary of the first layers for the topic test.

    Tuning teaches the last layers to forget the topic: to them a great book is much like a great meal.
    The last layer's state of each token comes second.
    """

    def __init__(self, source: Pretrained) -> None:
        super().__init__()
        refuse_static(source)
        with loading(source, "a sentence encoder"), _no_report_of_unused_weights():
            self.stages = SentenceTransformer(
                str(source.folder),
                device="cpu",
                model_kwargs={"dtype": torch.float32, "use_safetensors": True},
                config_kwargs={"output_hidden_states": True},
            )
            self.backbone: nn.Module = self.stages.transformers_model  # type: ignore[assignment]
            self.tokenizer_json: str = self.stages.tokenizer.backend_tokenizer.to_str()
        self.width = int(self.stages.get_embedding_dimension() or 0)
        self.whole_depth: int | None = None  # set where tuning runs one half at a time
        self.max_tokens = int(self.stages.max_seq_length or 512)
        self.prefix = choose_prompt(self.stages.prompts, self.stages.default_prompt_name)
        # The first E5 models need this prefix but do not declare it.
        if not self.prefix and "e5" in source.id.lower().replace("/", "-").split("-"):
            self.prefix = "query: "
        self.eval()

    def forward(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        features = self.stages({"input_ids": tokens, "attention_mask": mask})
        share = (mask / mask.sum(dim=1, keepdim=True)).unsqueeze(1)  # (window, 1, token)
        layers = features["all_layer_embeddings"]
        third = layers[((self.whole_depth or len(layers) - 1) + 1) // 3]
        early = [(share.to(layer.dtype) @ layer)[:, 0] for layer in (layers[0], third)]
        vectors = torch.cat([features["sentence_embedding"], *early], dim=1)
        return vectors.float(), features["token_embeddings"].float()

    def add_adapter(self, weights: Weights | None = None, *, within: nn.Module | None = None) -> None:
        """A layer that `weights` leaves out stays as it was."""
        tuned = set((self.backbone if within is None else within).modules())
        layers = [
            name
            for name, module in self.backbone.named_modules()
            if isinstance(module, nn.Linear) and "pooler" not in name and module in tuned
        ]
        self.requires_grad_(False)
        inject_adapter_in_model(LoraConfig(r=16, lora_alpha=32, target_modules=layers), self.backbone)
        if weights:
            set_peft_model_state_dict(
                self.backbone, {name: torch.tensor(array) for name, array in weights.items()}
            )

    def adapter_weights(self) -> Weights:
        tensors = get_peft_model_state_dict(self.backbone, save_embedding_layers=False)
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}

    def merge_adapter(self) -> None:
        for module in self.backbone.modules():
            if isinstance(module, LoraLayer):
                module.merge()
