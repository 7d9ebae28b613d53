"""Keeps a model's or a tool's output out of the agent's streams until a guard has read it."""

from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager, Callbacks
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config


@contextmanager
def unstreamed(explicit: RunnableConfig | None = None) -> Iterator[None]:
    """Calls made inside reach tracers and usage counters, but no stream mode and no event stream.

    LangGraph's `nostream` tag is not enough, since `astream_events` and `astream_log` ignore it.
    A tool is handed its config and does not inherit it, so that one is passed as `explicit`.
    """
    inherited = var_child_runnable_config.get() or RunnableConfig()
    token = var_child_runnable_config.set({**inherited, "callbacks": _quiet(inherited.get("callbacks"))})
    config = RunnableConfig() if explicit is None else explicit
    callbacks = config.get("callbacks")
    config["callbacks"] = _quiet(callbacks)
    try:
        yield
    finally:
        config["callbacks"] = callbacks
        var_child_runnable_config.reset(token)


def _quiet(callbacks: Callbacks) -> Callbacks:
    if not isinstance(callbacks, BaseCallbackManager):
        return callbacks and _without_streams(callbacks)
    manager = callbacks.copy()
    manager.handlers = _without_streams(manager.handlers)
    manager.inheritable_handlers = _without_streams(manager.inheritable_handlers)
    return manager


def _without_streams(handlers: list[BaseCallbackHandler]) -> list[BaseCallbackHandler]:
    # This method is how LangChain itself tells that a handler feeds a stream.
    return [handler for handler in handlers if not hasattr(handler, "tap_output_iter")]
