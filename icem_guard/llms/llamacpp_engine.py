"""A GGUF file on llama-cpp-python."""

import ctypes
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import llama_cpp
import numpy as np
import torch
from llama_cpp.llama_chat_format import Jinja2ChatFormatter
from torch import Tensor

from icem_guard.errors import ICEMError, first_line
from icem_guard.llms.local import LONGEST_CONTEXT, Advance, Tokens

_NOT_TEXT = (
    llama_cpp.LLAMA_TOKEN_ATTR_CONTROL
    | llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED
    | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN
    | llama_cpp.LLAMA_TOKEN_ATTR_UNUSED
)


class LlamaCppEngine:
    rows_at_once = 1

    def __init__(self, path: Path, device: str) -> None:
        self.name, self.identity = str(path), f"{path}@{path.stat().st_mtime_ns}"
        # llama.cpp contexts crash when two threads share one.
        self.lock: AbstractContextManager[object] = threading.RLock()
        try:
            self._llama = llama_cpp.Llama(
                str(path),
                n_ctx=LONGEST_CONTEXT,
                n_threads=torch.get_num_threads(),
                n_threads_batch=torch.get_num_threads(),
                n_gpu_layers=0 if device == "cpu" else -1,
                verbose=False,
            )
        except ValueError as error:
            raise ICEMError(
                f"{path} is not a GGUF file that llama.cpp can read. ({first_line(error)})"
            ) from None
        self.context: int = min(LONGEST_CONTEXT, llama_cpp.llama_model_n_ctx_train(self._llama.model))
        self.end_token: int = self._llama.token_eos()
        self._vocabulary = llama_cpp.llama_model_get_vocab(self._llama.model)
        self._not_text = {self.end_token} | {
            token
            for token in range(self._llama.n_vocab())
            if llama_cpp.llama_vocab_get_attr(self._vocabulary, token) & _NOT_TEXT
        }
        self.control_tokens = [self._piece(token).decode(errors="ignore") for token in self._not_text]
        template = self._llama.metadata.get("tokenizer.chat_template")
        if template is None:
            raise ICEMError(f"{path} has no chat template. Use an instruction-tuned model.")
        opening = self._piece(self._llama.token_bos()).decode() if self._llama.token_bos() >= 0 else ""
        self._format = Jinja2ChatFormatter(template, self._piece(self.end_token).decode(), opening)
        self._shared: tuple[int, ...] = ()

    def token_bytes(self) -> dict[int, bytes]:
        return {
            token: self._piece(token) for token in range(self._llama.n_vocab()) if token not in self._not_text
        }

    def tokenize_chat(self, turns: list[dict[str, str]], opening: str = "") -> list[int]:
        prompt = self._format(messages=turns, enable_thinking=False).prompt + opening
        return list(self._llama.tokenize(prompt.encode(), add_bos=False, special=True))

    def begin(self, prompts: Sequence[Tokens]) -> tuple[Tensor, Advance]:
        [(shared, rest)] = prompts
        # Always resuming at the same token keeps a reply independent of the call before it.
        recurrent = llama_cpp.llama_model_is_recurrent(self._llama.model) or llama_cpp.llama_model_is_hybrid(
            self._llama.model
        )
        if shared != self._shared or recurrent:
            self._shared = ()
            self._llama.reset()
            self._llama.eval(shared)
            self._shared = shared
        self._llama.n_tokens = len(shared)
        return self._read(rest), lambda steps: [self._read(steps[0].tokens)]

    def _read(self, tokens: Sequence[int]) -> Tensor:
        self._llama.eval(tokens)
        logits = llama_cpp.llama_get_logits_ith(self._llama.ctx, -1)
        return torch.tensor(np.ctypeslib.as_array(logits, shape=(1, self._llama.n_vocab())))

    def _piece(self, token: int) -> bytes:
        # The library's own helpers give up on tokens of more than 32 bytes.
        buffer = ctypes.create_string_buffer(1024)
        return buffer[: llama_cpp.llama_token_to_piece(self._vocabulary, token, buffer, len(buffer), 0, True)]  # type: ignore[return-value]
