"""Text to concept scores, with no training."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Protocol, runtime_checkable

from icem_guard.compute.devices import choose_device
from icem_guard.compute.hub import fetch
from icem_guard.compute.installation import require_full
from icem_guard.errors import ICEMError
from icem_guard.llms import LLMSource, load_gguf, load_llm, load_transformers, names_chat_model, names_gguf
from icem_guard.logic.parts import AnnotatorSpec
from icem_guard.reading.annotators.entailment import EntailmentModel, outcomes_of
from icem_guard.reading.annotators.llm import ChatAnnotator, LocalAnnotator
from icem_guard.reading.language import knows_only_english

DEFAULT_ANNOTATOR = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"


@runtime_checkable
class Annotator(Protocol):
    spec: AnnotatorSpec  # what a saved model records, to load it again
    identity: str  # what its answers are cached under

    def score(self, questions: Sequence[tuple[str, Sequence[str]]]) -> list[list[float] | ICEMError]:
        """For each text, the probability of each of its statements, or why there is none."""


def load_annotator(
    source: "LLMSource | Annotator | None" = None, device: str | None = None, revision: str | None = None
) -> Annotator:
    """From an entailment model, a local LLM, a .gguf file, `provider:model` or a LangChain chat model."""
    if isinstance(source, Annotator):  # The page shares one, and a guard that is distilled is one.
        return source
    require_full("An annotator")
    source = DEFAULT_ANNOTATOR if source is None else source
    if not isinstance(source, str | PathLike):
        # A chat model object holds its key and address, so only its owner can make it again.
        return ChatAnnotator(load_llm(source), AnnotatorSpec(id=""))
    name = fspath(source)
    if names_chat_model(name):
        return ChatAnnotator(load_llm(name), AnnotatorSpec(id=name))
    if names_gguf(name):
        return LocalAnnotator(load_gguf(name, device), AnnotatorSpec(id=str(Path(name).resolve())))
    model = fetch(name, revision)
    if "entailment" in outcomes_of(model):
        return EntailmentModel(model, choose_device(device))
    llm = load_transformers(model.id, model.revision, choose_device(device)).llm
    return LocalAnnotator(llm, AnnotatorSpec(id=model.id, revision=model.revision))


def reads_only_english(annotator: Annotator) -> bool:
    return isinstance(annotator, EntailmentModel) and knows_only_english(annotator.tokenizer)
