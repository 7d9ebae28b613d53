"""Real architectures at a tiny size, with random weights."""

import json

import pytest
import torch
from pydantic import BaseModel, Field
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from icem_guard.compute.hub import fetch
from icem_guard.llms import load_llm
from icem_guard.llms.base import Request
from icem_guard.llms.local import Step, Tokens
from icem_guard.llms.templates import Message
from tests.support import SMALL_LLM

pytestmark = pytest.mark.slow
BOTH_KINDS = {"layer_types": ["sliding_attention", "full_attention"]}
ARCHITECTURES = {
    "gemma2": BOTH_KINDS,
    "gemma3_text": BOTH_KINDS,
    "gpt_oss": {**BOTH_KINDS, "num_local_experts": 2, "num_experts_per_tok": 1},
    "mistral": {},
}
NO_SYSTEM = (
    "{% if messages[0].role == 'system' %}{{ raise_exception('System role not supported') }}{% endif %}"
)


def tiny(kind, folder):
    tokenizer = AutoTokenizer.from_pretrained(fetch(SMALL_LLM).folder)
    tokenizer.chat_template = NO_SYSTEM + tokenizer.chat_template
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "head_dim": 16}
    sizes |= {"num_attention_heads": 2, "num_key_value_heads": 1, "vocab_size": len(tokenizer)}
    config = AutoConfig.for_model(
        kind, sliding_window=8, initializer_range=0.3, **sizes, **ARCHITECTURES[kind]
    )
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return load_llm(folder, "cpu")


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_prompt_longer_than_the_sliding_window_is_read_as_the_model_itself_reads_it(kind, tmp_path):
    llm = tiny(kind, tmp_path)
    engine, shared = llm.engine, tuple(range(100, 120))
    prompts = [Tokens(shared, [*range(200, 215)]), Tokens(shared, [200, 300, 301]), Tokens((7, 8), [200])]
    assert engine.rows_at_once > 1 and engine.context == 4096
    _, advance = engine.begin(prompts)
    advance([Step(row, 0, [400, 500, 501]) for row in range(3)])
    engine.model.set_attn_implementation("eager")
    for packed, (own, rest) in zip(advance([Step(row, 2, [401]) for row in range(3)]), prompts, strict=True):
        with torch.inference_mode():
            alone = engine.model(input_ids=torch.tensor([[*own, *rest, 400, 401]])).logits[0, -1]
        assert torch.allclose(packed, alone, atol=1e-3)


def test_with_no_system_role_the_instruction_is_kept_and_an_integer_keeps_its_bounds(tmp_path):
    class Rating(BaseModel):
        stars: int = Field(ge=1, le=5)
        share: int | None = Field(gt=0, lt=100, multiple_of=25)

    llm, messages = tiny("gemma2", tmp_path), [Message("system", "Be brief."), Message("user", "Rate it.")]
    assert "user\nBe brief.\n\nRate it." in llm.engine.tokenizer.decode(llm._tokenize(messages))
    replies = llm.generate([Request(messages, Rating.model_json_schema(), attempt=n) for n in range(8)])
    assert len({Rating(**json.loads(reply)).stars for reply in replies}) > 1
