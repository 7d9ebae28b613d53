"""What differs between the providers of chat models. Any other one is used as LangChain gives it."""

import re
from typing import Any

from langchain_core.language_models import BaseChatModel

from icem_guard.errors import ICEMError, first_line

_TRIES = 3
_TIMEOUT_SECONDS = 120
_OLLAMA_CONTEXT = 16_384
# ChatLlamaCpp's own defaults are 512 tokens, and a rope base that overrides the model's. 0 keeps the model's.
_LLAMA_CPP = {"n_ctx": 4_096, "rope_freq_base": 0}


class Provider:
    def __init__(self, chat: Any) -> None:
        self.chat: Any = chat
        # A client that retries by itself is asked once. `None` is the client's default, which does.
        self.tries = _TRIES if getattr(chat, "max_retries", 0) == 0 else 1
        # In tokens, where a longer prompt would be cut with no error.
        self.context: int | None = None

    @property
    def address(self) -> str:
        """Where it is served, if its name does not say."""
        return str(getattr(self.chat, "base_url", None) or "")

    @property
    def takes_temperature(self) -> bool:
        return (self.chat.profile or {}).get("temperature") is not False

    def strict_options(self, schema: dict[str, Any]) -> dict[str, Any]:
        """What makes `with_structured_output` enforce this schema, where its default does not."""
        return {}


class _OpenAI(Provider):
    @property
    def address(self) -> str:
        # An Azure client's address holds its deployment.
        address = str(self.chat.root_client.base_url).rstrip("/")
        known = ("https://api.openai.com/v1", str(self.chat.openai_api_base).rstrip("/"))
        deployment = getattr(self.chat, "deployment_name", None) or ""
        return deployment if address in known else f"{address} {deployment}"

    @property
    def takes_temperature(self) -> bool:
        # langchain-openai has no profile of the o-series.
        return super().takes_temperature and not re.match(r"o\d", self.chat.model_name or "")

    def strict_options(self, schema: dict[str, Any]) -> dict[str, Any]:
        # Strict mode closes every object, so a dict field could only come back empty.
        return {} if _has_open_object(schema) else {"strict": True}


class _Anthropic(Provider):
    @property
    def address(self) -> str:
        return str(self.chat.anthropic_api_url or "").removeprefix("https://api.anthropic.com")

    def strict_options(self, schema: dict[str, Any]) -> dict[str, Any]:
        has_mode = (self.chat.profile or {}).get("structured_output") and not _has_open_object(schema)
        return {"method": "json_schema"} if has_mode else {}


class _Gemini(Provider):
    def __init__(self, chat: Any) -> None:
        # Its client counts tries and not retries, and ignores Retry-After. So its tries are made by us.
        super().__init__(chat.model_copy(update={"max_retries": 1}))
        self.tries = chat.max_retries if chat.max_retries > 1 else _TRIES

    @property
    def takes_temperature(self) -> bool:
        # The package leaves it unset from Gemini 3 on, and for older names that such a model now serves.
        return super().takes_temperature and self.chat.temperature is not None


class _Ollama(Provider):
    def __init__(self, chat: Any) -> None:
        # Its client is made with the model, so a copy would not get the timeout.
        fields = {name: getattr(chat, name) for name in chat.model_fields_set}
        fields["client_kwargs"] = {"timeout": _TIMEOUT_SECONDS, **(chat.client_kwargs or {})}
        fields["num_ctx"] = chat.num_ctx or _OLLAMA_CONTEXT
        super().__init__(type(chat)(**fields))
        self.context = self.chat.num_ctx

    @property
    def address(self) -> str:
        # Only its client knows what OLLAMA_HOST made of it.
        return str(self.chat._client._client.base_url)


class _LlamaCpp(Provider):
    def __init__(self, chat: Any) -> None:
        # Its client takes these on loading, so a copy would not get them.
        fields = {name: getattr(chat, name) for name in chat.model_fields_set}
        if chat.grammar_path:  # Loading made `grammar` from it, and the two are refused together.
            del fields["grammar"]
        is_settled = _LLAMA_CPP.keys() <= fields.keys()
        super().__init__(chat if is_settled else type(chat)(**_LLAMA_CPP | fields))


_PROVIDERS: dict[str, type[Provider]] = {
    "openai-chat": _OpenAI,
    "azure-openai-chat": _OpenAI,
    "anthropic-chat": _Anthropic,
    "chat-google-generative-ai": _Gemini,
    "chat-ollama": _Ollama,
    "llama-cpp-python": _LlamaCpp,
}


def provider_of(chat: BaseChatModel) -> Provider:
    return _PROVIDERS.get(chat._llm_type, Provider)(chat)


def connect(name: str, **options: Any) -> Provider:
    from langchain.chat_models import init_chat_model

    try:
        return provider_of(init_chat_model(name, timeout=_TIMEOUT_SECONDS, max_retries=0, **options))
    except Exception as error:  # A missing package or key, reported in the provider's own way.
        raise ICEMError(f"Cannot set up the chat model '{name}': {first_line(error)}") from None


def _has_open_object(schema: object) -> bool:
    if isinstance(schema, dict):
        return bool(schema.get("additionalProperties")) or any(map(_has_open_object, schema.values()))
    return isinstance(schema, list) and any(map(_has_open_object, schema))
