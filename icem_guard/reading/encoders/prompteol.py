"""PromptEOL: a decoder LLM is asked for a text's meaning in one word, and its state there is the vector."""

from icem_guard.llms import load_transformers
from icem_guard.logic.parts import EncoderSpec
from icem_guard.reading.encoders.base import Encoder
from icem_guard.reading.encoders.windows import Windower


def load_prompteol(spec: EncoderSpec, device: str) -> Encoder:
    engine = load_transformers(spec.source, spec.revision, device)
    windower = Windower(engine.tokenizer.backend_tokenizer.to_str(), spec)
    return Encoder(windower, lambda batch: [engine.final_states(batch)], device)
