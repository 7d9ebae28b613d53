"""A decoder LLM on transformers."""

import json
import math
import os
import re
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.convert_slow_tokenizer import bytes_to_unicode

from icem_guard.compute.arrays import Array
from icem_guard.compute.devices import PRECISION_VARIABLE, precision_for, without_cudnn_attention
from icem_guard.compute.hub import Pretrained, loading
from icem_guard.llms.attention import use_grouped_attention
from icem_guard.llms.linear import use_int8, use_onednn
from icem_guard.llms.local import LONGEST_CONTEXT, Advance, LocalLLM, Step, Tokens
from icem_guard.llms.packing import KeysAndValues, Pack, can_pack
from icem_guard.llms.turn_tokens import TurnTokenizer

_SHARED_PROMPTS_KEPT = 5
_LARGE_FROM_PARAMETERS = 1e9


class TransformersEngine:
    def __init__(self, source: Pretrained, device: str) -> None:
        self.name, self.device = source.id, device
        self.lock: AbstractContextManager[object] = threading.RLock()
        with loading(source, "a decoder LLM"):
            self.tokenizer: Any = AutoTokenizer.from_pretrained(source.folder, trust_remote_code=False)
            precision = _precision(source, device)
            self.model: Any = AutoModelForCausalLM.from_pretrained(
                source.folder,
                dtype="auto" if precision == "int8" else precision,
                use_safetensors=True,
                trust_remote_code=False,
            )
            self.model.to(device).eval()
            if device == "cpu":
                use_grouped_attention(self.model)
            if precision == "int8":
                use_int8(self.model, source.folder)
            elif device == "cpu":
                use_onednn(self.model)
            self._packs = can_pack(self.model, exact=precision == "float32")
        self.identity = source.identity if precision == "float32" else f"{source.identity} in {precision}"
        config = self.model.config.get_text_config()
        longest = getattr(config, "max_position_embeddings", None)
        self.context: int = min(LONGEST_CONTEXT, longest or LONGEST_CONTEXT)
        self.end_token: int = self.tokenizer.eos_token_id
        self.control_tokens: list[str] = list(self.tokenizer.get_added_vocab())
        self._encode = TurnTokenizer(self.tokenizer)
        self.rows_at_once = 1 if not self._packs else 16 if device == "cpu" else 32
        self._shared: dict[tuple[int, ...], KeysAndValues] = {}

    @cached_property
    def llm(self) -> LocalLLM:
        return LocalLLM(self)

    def token_bytes(self) -> dict[int, bytes]:
        added = {*self.tokenizer.get_added_vocab().values(), self.end_token}
        pieces = {token: piece for piece, token in self.tokenizer.get_vocab().items() if token not in added}
        if "ByteLevel" in str(json.loads(self.tokenizer.backend_tokenizer.to_str())["decoder"]):
            byte_of = {character: byte for byte, character in bytes_to_unicode().items()}
            return {
                token: bytes(byte_of[character] for character in piece) for token, piece in pieces.items()
            }
        return {token: _sentencepiece_bytes(piece) for token, piece in pieces.items()}

    def tokenize_chat(self, turns: list[dict[str, str]], opening: str = "") -> list[int]:
        prompt = self.tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, tokenize=False, enable_thinking=False
        )
        return self._encode(prompt + opening)

    def begin(self, prompts: Sequence[Tokens]) -> tuple[Tensor, Advance]:
        if not self._packs:
            return self._begin_alone([*prompts[0].shared, *prompts[0].rest])
        beginnings = list(dict.fromkeys(shared for shared, _ in prompts))
        pack = Pack(self.model, list(map(self._keys_and_values, beginnings)))
        output, _ = pack.read([rest for _, rest in prompts], [beginnings.index(own) for own, _ in prompts])
        return output.logits[0].float().cpu(), pack.advance

    def final_states(self, prompts: Sequence[list[int]]) -> Array:
        """The last token's state three quarters of the way up, which knows the gist, beside the top one."""

        def chosen(states: Sequence[Tensor], places: Any) -> Tensor:
            return torch.cat([states[(len(states) - 1) * 3 // 4][0, places], states[-1][0, places]], dim=1)

        with self.lock, torch.inference_mode():
            if self._packs:
                output, last = Pack(self.model).read(prompts, output_hidden_states=True)
                return chosen(output.hidden_states, last).float().cpu().numpy()
            outputs = (self._plain(prompt, output_hidden_states=True) for prompt in prompts)
            return torch.cat([chosen(output.hidden_states, [-1]) for output in outputs]).float().cpu().numpy()

    def _keys_and_values(self, shared: tuple[int, ...]) -> KeysAndValues:
        kept = self._shared.pop(shared, None)
        if kept is None and shared:
            pack = Pack(self.model)
            pack.read([list(shared)])
            layers: list[Any] = pack.cache.layers
            kept = [(layer.keys, layer.values) for layer in layers]
        self._shared[shared] = kept or []
        if len(self._shared) > _SHARED_PROMPTS_KEPT:
            del self._shared[next(iter(self._shared))]
        return kept or []

    def _begin_alone(self, prompt: list[int]) -> tuple[Tensor, Advance]:
        output = self._plain(prompt, use_cache=True)

        def advance(steps: Sequence[Step]) -> list[Tensor]:
            return [self._plain(steps[0].tokens, use_cache=True, cache=output.cache).logits[0].float().cpu()]

        return output.logits[:, -1].float().cpu(), advance

    def _plain(self, tokens: Sequence[int], **options: Any) -> Any:
        with torch.inference_mode(), without_cudnn_attention(self.device):
            return self.model(input_ids=torch.tensor([tokens], device=self.device), **options)


def _precision(source: Pretrained, device: str) -> str:
    """In float32 a large LLM would take four gigabytes for each billion parameters."""
    parameters = 0
    for file in source.folder.glob("*.safetensors"):
        with safe_open(file, "pt") as tensors:
            parameters += sum(math.prod(tensors.get_slice(key).get_shape()) for key in tensors.keys())  # noqa: SIM118
    whole = parameters < _LARGE_FROM_PARAMETERS or os.environ.get(PRECISION_VARIABLE) == "float32"
    if whole or device.startswith("cuda"):
        return precision_for(device)
    return "int8" if device == "cpu" else "float16"


def _sentencepiece_bytes(piece: str) -> bytes:
    byte = re.fullmatch(r"<0x([0-9A-F]{2})>", piece)
    return bytes.fromhex(byte[1]) if byte else piece.replace("▁", " ").encode()
