"""Any LangChain chat model, through structured output. Nothing that it returns is trusted."""

import json
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from os import PathLike, fspath
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.runnables.config import ContextThreadPoolExecutor
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential_jitter

from icem_guard.errors import ICEMError, first_line
from icem_guard.llms.base import ReplyError, Request, defuser

_CONCURRENCY = 4
_TRIES = 3
_TIMEOUT_SECONDS = 120
# A hosted model's limit is unknown to us. This is about 8,000 tokens, which all of them read.
_LONGEST_PROMPT_CHARACTERS = 30_000
# ChatLlamaCpp has no lock of its own, and two calls at once crash the process.
_LLAMA_CPP_LOCK = threading.Lock()


class ChatLLM:
    is_small = False

    def __init__(self, source: "str | PathLike[str] | BaseChatModel") -> None:
        self._chat = _connect(fspath(source)) if isinstance(source, str | PathLike) else source
        if not isinstance(self._chat, BaseChatModel):
            raise ICEMError(
                f"An LLM is a model id, a .gguf file or a LangChain chat model, not {type(source).__name__}."
            )
        described = [getattr(self._chat, key, None) for key in ("model_name", "model", "model_path")]
        self.name = (
            source if isinstance(source, str) else str(next(filter(None, described), self._chat.get_name()))
        )
        self.identity = f"{self._chat.get_name()} {described} {getattr(self._chat, 'openai_api_base', '')}"
        self._in_process = self._chat._llm_type == "llama-cpp-python"
        self._turn: AbstractContextManager[object] = (
            _LLAMA_CPP_LOCK if self._in_process else threading.Semaphore(_CONCURRENCY)
        )
        self._defuse = defuser()

    def fits(self, request: Request) -> bool:
        prompt = "".join(message.content for message in request.messages)
        if not self._in_process:
            return len(prompt) <= _LONGEST_PROMPT_CHARACTERS
        llama = self._chat.client  # type: ignore[attr-defined]
        turn_markers = 8 * len(request.messages)
        return bool(len(llama.tokenize(prompt.encode())) + turn_markers + request.max_tokens <= llama.n_ctx())

    def generate(
        self, requests: Sequence[Request], on_text: Callable[[int, str], None] | None = None
    ) -> list[str | ICEMError]:
        with ContextThreadPoolExecutor(_CONCURRENCY) as pool:
            replies = list(pool.map(self._reply, requests))
        for index, reply in enumerate(replies):
            if on_text and isinstance(reply, str):
                on_text(index, reply)
        return replies

    def _reply(self, request: Request) -> str | ICEMError:
        retrying = Retrying(
            retry=retry_if_exception(_may_pass),
            stop=stop_after_attempt(_TRIES),
            wait=wait_exponential_jitter(multiplier=0.5, jitter=0.5),
            reraise=True,
        )
        try:
            return retrying(self._ask, request)
        except ICEMError as error:
            return error
        except Exception as error:  # Each provider has errors of its own.
            if _is_bad_reply(error):
                return ReplyError(f"The reply does not follow the schema: {first_line(error)}")
            return ICEMError(f"The chat model {self.name} failed: {first_line(error)}")

    def _ask(self, request: Request) -> str:
        messages = convert_to_messages([(role, self._defuse(content)) for role, content in request.messages])
        with self._turn:
            if self._in_process:
                # It resumes from whatever it read last, which makes a reply depend on the call before.
                self._chat.client.reset()  # type: ignore[attr-defined]
            if request.schema is None:
                return str(self._chat.invoke(messages).text)
            return self._ask_structured(messages, request.schema)

    def _ask_structured(self, messages: list[BaseMessage], schema: dict[str, Any]) -> str:
        try:
            structured = self._chat.with_structured_output({"description": "", **schema}, include_raw=True)
        except NotImplementedError:
            # The prompt asks for JSON as well, and the caller validates it.
            return str(self._chat.invoke(messages).text)
        result: Any = structured.invoke(messages)
        # LangChain's parser completes JSON that was cut short, so a cut must be caught here.
        raw, parsed = result["raw"], result["parsed"]
        reasons = {raw.response_metadata.get(key) for key in ("finish_reason", "stop_reason", "done_reason")}
        if reasons & {"length", "max_tokens"}:
            raise ReplyError("The reply was cut short by the model's token limit.")
        return str(raw.text) if parsed is None else json.dumps(parsed, ensure_ascii=False)


def _connect(name: str) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    try:
        return init_chat_model(name, temperature=0, timeout=_TIMEOUT_SECONDS, max_retries=0)
    except Exception as error:  # A missing package or key, reported in the provider's own way.
        raise ICEMError(f"Cannot set up the chat model '{name}': {first_line(error)}") from None


def _is_bad_reply(error: BaseException) -> bool:
    return (
        isinstance(error, ReplyError | json.JSONDecodeError) or "LengthFinishReason" in type(error).__name__
    )


def _may_pass(error: BaseException) -> bool:
    """A rate limit, a server fault or a lost connection may pass. A wrong key or a bad request will not."""
    status = getattr(error, "status_code", None)
    if isinstance(status, int):
        return status in (408, 429) or status >= 500
    return isinstance(error, Exception) and not isinstance(error, ValueError) and not _is_bad_reply(error)
