"""Any LangChain chat model, through structured output. Nothing that it returns is trusted."""

import json
import random
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from os import PathLike, fspath
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.runnables.config import ContextThreadPoolExecutor
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from icem_guard.errors import ICEMError
from icem_guard.llms.base import ReplyError, Request, defuser
from icem_guard.llms.failures import as_ours, asked_wait, may_pass, refuses
from icem_guard.llms.providers import Provider, connect, provider_of

_CONCURRENCY = 4
# A hosted model's limit is unknown to us. This is about 8,000 tokens, which all of them read.
_LONGEST_PROMPT_CHARACTERS = 30_000
# Fewer than a token has in English, and as many as it has in Chinese.
_BYTES_IN_A_TOKEN = 3
_CUT_SHORT = {"length", "max_tokens", "incomplete", "model_context_window_exceeded"}
# ChatLlamaCpp has no lock of its own, and two calls at once crash the process.
_LLAMA_CPP_LOCK = threading.Lock()


class ChatLLM:
    def __init__(self, source: "str | PathLike[str] | BaseChatModel") -> None:
        if isinstance(source, str | PathLike):
            self._as_it_comes = connect(fspath(source))
            takes = self._as_it_comes.takes_temperature
            self._provider = connect(fspath(source), temperature=0) if takes else self._as_it_comes
        elif isinstance(source, BaseChatModel):
            self._provider = self._as_it_comes = provider_of(source)
        else:
            raise ICEMError(
                f"An LLM is a model id, a .gguf file or a LangChain chat model, not {type(source).__name__}."
            )
        chat = self._provider.chat
        described = [getattr(chat, key, None) for key in ("model_name", "model", "model_path")]
        self.name = source if isinstance(source, str) else str(next(filter(None, described), chat.get_name()))
        self.identity = (
            f"{chat.get_name()} {described} {getattr(chat, 'openai_api_base', '')}{self._provider.address}"
        )
        self._in_process = chat._llm_type == "llama-cpp-python"
        self._turn: AbstractContextManager[object] = (
            _LLAMA_CPP_LOCK if self._in_process else threading.Semaphore(_CONCURRENCY)
        )
        self._defuse = defuser()
        self._refused_as_strict: list[dict[str, Any]] = []

    def fits(self, request: Request) -> bool:
        prompt = "".join(message.content for message in request.messages)
        if not self._in_process:
            return len(prompt) <= _LONGEST_PROMPT_CHARACTERS and not self._would_be_cut(request)
        llama = self._provider.chat.client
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

    def _would_be_cut(self, request: Request) -> bool:
        context = self._provider.context
        size = sum(len(message.content.encode()) for message in request.messages)
        return context is not None and size / _BYTES_IN_A_TOKEN + request.max_tokens > context

    def _reply(self, request: Request) -> str | ICEMError:
        if self._would_be_cut(request):
            return ICEMError(
                f"The prompt may not fit the {self._provider.context:,} tokens that {self.name} reads. "
                "Pass a ChatOllama with a larger num_ctx."
            )
        retrying = Retrying(
            retry=retry_if_exception(may_pass),
            stop=stop_after_attempt(self._provider.tries),
            wait=_pause,
            reraise=True,
        )
        try:
            return retrying(self._ask_as_it_accepts, request)
        except Exception as error:  # Each provider has errors of its own.
            return as_ours(error, self.name)

    def _ask_as_it_accepts(self, request: Request) -> str:
        """A setting of ours that the model refuses is dropped, and stays dropped."""
        while True:
            provider, schema = self._provider, request.schema
            strict = (
                provider.strict_options(schema) if schema and schema not in self._refused_as_strict else {}
            )
            try:
                return self._ask(provider, request, strict)
            except Exception as error:
                if provider is not self._as_it_comes and refuses(error, "temperature"):
                    self._provider = self._as_it_comes
                elif schema and strict and refuses(error, "schema", "strict", "output_config"):
                    self._refused_as_strict.append(schema)
                else:
                    raise

    def _ask(self, provider: Provider, request: Request, strict: dict[str, Any]) -> str:
        messages = convert_to_messages([(role, self._defuse(content)) for role, content in request.messages])
        chat = provider.chat
        with self._turn:
            if self._in_process:
                # It resumes from whatever it read last, which makes a reply depend on the call before.
                chat.client.reset()
            if request.schema is None:
                return _whole_text(chat.invoke(messages))
            # Clients edit the schema that they are given.
            schema = {"description": "", **deepcopy(request.schema)}
            try:
                structured = chat.with_structured_output(schema, include_raw=True, **strict)
            except NotImplementedError:
                # The prompt asks for JSON as well, and the caller validates it.
                return _whole_text(chat.invoke(messages))
            result = structured.invoke(messages)
        # LangChain's parser completes JSON that was cut short, so the raw message is always looked at.
        text = _whole_text(result["raw"])
        return text if result["parsed"] is None else json.dumps(result["parsed"], ensure_ascii=False)


def _whole_text(message: BaseMessage) -> str:
    keys = ("finish_reason", "stop_reason", "done_reason", "status")
    if _CUT_SHORT & {str(message.response_metadata.get(key)).lower() for key in keys}:
        raise ReplyError("The reply was cut short by the model's token limit.")
    return str(message.text)


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    backed_off: float = 0.25 * 2**state.attempt_number
    return max(backed_off, asked_wait(error) if error else 0) + random.uniform(0, 0.5)
