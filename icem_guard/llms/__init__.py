"""Loading and running an LLM. One that is already loaded is shared, so it can embed, annotate and explain."""

import re
import threading
from collections.abc import Callable
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast
from weakref import WeakValueDictionary

from icem_guard.compute.devices import choose_device
from icem_guard.compute.hub import fetch
from icem_guard.compute.installation import require_full
from icem_guard.errors import ICEMError
from icem_guard.llms.base import LLM

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from icem_guard.llms.local import LocalLLM
    from icem_guard.llms.transformers_engine import TransformersEngine

DEFAULT_LLM = "ibm-granite/granite-3.3-2b-instruct"

LLMSource: TypeAlias = "str | PathLike[str] | BaseChatModel"
Loaded = TypeVar("Loaded")

_loaded: WeakValueDictionary[tuple[str, str], Any] = WeakValueDictionary()
_loading = threading.Lock()


def load_llm(source: LLMSource, device: str | None = None) -> LLM:
    """From a Hugging Face id or folder, a .gguf file, `provider:model`, or a LangChain chat model."""
    require_full("An LLM")
    if not isinstance(source, str | PathLike) or names_chat_model(fspath(source)):
        from icem_guard.llms.chat import ChatLLM

        return ChatLLM(source)
    name = fspath(source)
    if names_gguf(name):
        return load_gguf(name, device)
    return load_transformers(name, None, choose_device(device)).llm


def load_gguf(name: str, device: str | None) -> "LocalLLM":
    if not Path(name).is_file():
        raise ICEMError(f"There is no file {name}.")
    try:
        from icem_guard.llms.llamacpp_engine import LlamaCppEngine
        from icem_guard.llms.local import LocalLLM
    except ImportError:
        raise ICEMError('A .gguf file needs the llamacpp extra: pip install ".[llamacpp]"') from None
    path, chosen = Path(name).resolve(), choose_device(device)
    return _shared((str(path), chosen), lambda: LocalLLM(LlamaCppEngine(path, chosen)))


def load_transformers(name: str, revision: str | None, device: str) -> "TransformersEngine":
    require_full("An LLM")
    source = fetch(name, revision)
    from icem_guard.llms.transformers_engine import TransformersEngine

    return _shared((source.identity, device), lambda: TransformersEngine(source, device))


def names_chat_model(name: str) -> bool:
    return re.match(r"[a-z_]{2,}:", name) is not None and not Path(name).exists()


def names_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


def _shared(key: tuple[str, str], load: Callable[[], Loaded]) -> Loaded:
    with _loading:
        loaded = _loaded.get(key)
        if loaded is None:
            loaded = _loaded[key] = load()
        return cast(Loaded, loaded)
