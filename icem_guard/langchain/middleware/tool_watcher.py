"""Sees a tool's arguments as it starts, after all middleware has had its turn, and can still stop it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler, CallbackManager
from langchain_core.runnables import RunnableConfig


class _Stop(BaseException):
    """Not an Exception, which other middleware would retry or hand to the model."""

    def __init__(self, watcher: "ToolWatcher", error: Exception | None = None) -> None:
        self.watcher, self.error = watcher, error


class ToolWatcher(BaseCallbackHandler):
    """`allows` is given the tool's name and arguments. `output` is what the tool itself returned."""

    def __init__(self, allows: Callable[[str, Any], bool]) -> None:
        self._allows = allows
        self._run: UUID | None = None
        self.output: object = None

    @contextmanager
    def watching(self, config: RunnableConfig) -> Iterator[None]:
        """A tool that is not allowed ends the block."""
        before = config.get("callbacks")
        manager = (
            CallbackManager(before or [], before or []) if isinstance(before, list | None) else before.copy()
        )
        manager.handlers = [self, *manager.handlers]  # First, and not inherited by what the tool calls.
        config["callbacks"] = manager
        try:
            yield
        except _Stop as stop:
            if stop.watcher is not self:
                raise
            if stop.error:  # such as the pause to ask a person
                raise stop.error from None
        finally:
            config["callbacks"] = before

    def on_tool_start(
        self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, inputs: Any = None, **details: Any
    ) -> None:
        if self._run:  # The tool has called another with its own config.
            return
        try:
            is_allowed = self._allows(serialized["name"], input_str if inputs is None else inputs)
        except Exception as error:
            raise _Stop(self, error) from None
        if not is_allowed:
            raise _Stop(self)
        self._run = run_id

    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        if run_id == self._run:
            self._run, self.output = None, output

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        self.on_tool_end(None, run_id=run_id)
