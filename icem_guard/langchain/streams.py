"""Keeps a model's or a tool's output out of the agent's streams until a guard has read it."""

from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager, Callbacks
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.pregel.protocol import StreamProtocol


@contextmanager
def unstreamed(
    explicit: RunnableConfig | None = None, listener: BaseCallbackHandler | None = None
) -> Iterator[None]:
    """Calls made inside reach tracers, usage counters and `listener`, but no stream mode or event stream.

    LangGraph's `nostream` tag is not enough, since `astream_events` and `astream_log` ignore it.
    A tool is handed its config and does not inherit it, so that one is passed as `explicit`.
    """
    inherited = var_child_runnable_config.get() or RunnableConfig()
    token = var_child_runnable_config.set({**inherited, **_quiet(inherited, listener)})
    config = RunnableConfig() if explicit is None else explicit
    before = RunnableConfig(callbacks=config.get("callbacks"), configurable=config.get("configurable", {}))
    config.update(_quiet(config, listener))
    try:
        yield
    finally:
        config.update(before)
        var_child_runnable_config.reset(token)


def _quiet(config: RunnableConfig, listener: BaseCallbackHandler | None) -> RunnableConfig:
    # Under `subgraphs=True`, a graph that runs inside a step finds the caller's stream among the settings.
    settings = dict(config.get("configurable", {}))
    for key in [key for key, each in settings.items() if isinstance(each, StreamProtocol)]:
        settings[key] = StreamProtocol(settings[key], settings[key].modes & {"custom"})
    return RunnableConfig(
        callbacks=_quiet_callbacks(config.get("callbacks"), listener), configurable=settings
    )


def _quiet_callbacks(callbacks: Callbacks, listener: BaseCallbackHandler | None) -> Callbacks:
    if not isinstance(callbacks, BaseCallbackManager):
        return callbacks and _without_streams(callbacks)
    manager = callbacks.copy()
    manager.handlers = _without_streams(manager.handlers)
    manager.inheritable_handlers = _without_streams(manager.inheritable_handlers)
    if listener:
        manager.add_handler(listener)
    return manager


def _without_streams(handlers: list[BaseCallbackHandler]) -> list[BaseCallbackHandler]:
    # This method is how LangChain itself tells that a handler feeds a stream.
    return [handler for handler in handlers if not hasattr(handler, "tap_output_iter")]
