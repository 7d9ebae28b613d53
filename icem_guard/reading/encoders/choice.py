"""Describes the encoder that a user named, with a window that suits the training texts."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from icem_guard.compute.hub import fetch, require_safetensors
from icem_guard.errors import ICEMError
from icem_guard.llms import load_transformers
from icem_guard.llms.templates import load_prompt
from icem_guard.logic.parts import EncoderSpec
from icem_guard.reading.encoders.transformer import SentenceModule, refuse_static
from icem_guard.reading.spans import plain_tokenizer

_PROMPTEOL = "prompteol:"
_SHORTEST_WINDOW = 64
_LONGEST_WINDOW = 256
_ROOM_FOR_PREFIX = 16


def check_encoder(name: str, tune: bool | None) -> None:
    """Finds a wrong name now, and not after minutes of annotation."""
    if tune and name.startswith(_PROMPTEOL):
        raise ICEMError("A PromptEOL encoder stays frozen. Leave out --tune.")
    source = fetch(name.removeprefix(_PROMPTEOL))
    require_safetensors(source)
    refuse_static(source)


def choose_encoder(
    name: str, texts: Sequence[str], device: str
) -> tuple[EncoderSpec, int | None, SentenceModule | None]:
    """With the spec: how much of a vector the concept layer reads if not all, and what can be tuned."""
    source = fetch(name.removeprefix(_PROMPTEOL))
    describe = partial(EncoderSpec, id=source.id, revision=source.revision)
    if name.startswith(_PROMPTEOL):
        engine = load_transformers(source.id, source.revision, device)
        prefix, suffix = load_prompt("prompteol").user.split("{text}")
        window = _window(engine.tokenizer.backend_tokenizer.to_str(), texts, engine.context)
        spec = describe(kind="prompteol", window=window, prefix=prefix, suffix=suffix, by_clause=True)
        return spec, None, None
    module = SentenceModule(source)
    window = _window(module.tokenizer_json, texts, module.max_tokens)
    return describe(kind="sentence", window=window, prefix=module.prefix.rstrip()), module.width, module


def tokenizer_of(spec: EncoderSpec) -> Tokenizer:
    tokenizer = AutoTokenizer.from_pretrained(
        fetch(spec.source, spec.revision).folder, trust_remote_code=False
    )
    return plain_tokenizer(tokenizer.backend_tokenizer.to_str())


def _window(tokenizer_json: str, texts: Sequence[str], max_tokens: int) -> int:
    """About as long as the training texts: a longer window would average a telling sentence away."""
    encodings = plain_tokenizer(tokenizer_json).encode_batch(list(texts), add_special_tokens=False)
    usual = int(np.percentile([len(encoding) for encoding in encodings], 99))
    return min(max(usual, _SHORTEST_WINDOW), _LONGEST_WINDOW, max_tokens - _ROOM_FOR_PREFIX)
