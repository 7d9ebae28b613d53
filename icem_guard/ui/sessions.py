"""What the server knows of one open page: how far its actions have come, and what it has on show."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import gradio as gr
from gradio.blocks import Block

from icem_guard.ui.state.window import Window

# An action that has not come by then was lost on the way.
_PATIENCE_SECONDS = 3
_NOT_SENT_BACK = gr.Textbox, gr.Code, gr.Slider, gr.Tabs


class Session:
    def __init__(self, window: Window, done: int) -> None:
        self.window = window
        # The number of the last action that was done, and of the last drawing that was sent.
        self.done, self.drawn = done, 0
        self._waiting: list[int] = []
        self._turns = threading.Condition()
        self._shown: dict[Block, dict[str, Any]] = {}
        self._values: dict[Block, Any] = {}

    @contextmanager
    def turn(self, number: int) -> Iterator[None]:
        """Events overtake each other, so the browser numbers them.

        One `concurrency_id` would order them too, but would make every visitor wait for the slowest.
        """
        with self._turns:
            self._waiting.append(number)
            self._turns.wait_for(lambda: self.done >= number - 1, _PATIENCE_SECONDS)
            self._turns.wait_for(lambda: number == min(self._waiting))
        try:
            yield
        finally:
            with self._turns:
                self._waiting.remove(number)
                self.done = max(self.done, number)
                self._turns.notify_all()

    def renew(self) -> None:
        """Once everything has been deleted, from this page or another, the window starts afresh."""
        if (old := self.window).store is not old.workspace.store:
            self.window = Window(old.workspace, old.login)
            self.window.notice = old.notice

    def receive(self, control: Block, value: Any, prop: str = "value") -> bool:
        """Whether the value is new: Gradio also sends `input` on Enter, and when a menu loses the focus."""
        shown, is_new = self._shown.setdefault(control, {}), self._values.get(control) != value
        self._values[control] = shown[prop] = value
        # What was typed is not sent back. A choice is, in case a drawing has crossed it on the way.
        if not isinstance(control, _NOT_SENT_BACK):
            del shown[prop]
        return bool(is_new)

    def changes(self, drawing: Mapping[Block, Any], seen: int, sent: int) -> dict[Block, Any]:
        """Only what differs. The browser had `seen` that drawing, and `sent` that action, when it asked."""
        if seen != self.drawn:
            self._shown.clear()
        self.drawn += 1
        behind, changes = bool(self._waiting) or self.done < sent, {}
        for block, wanted in drawing.items():
            is_update = isinstance(wanted, dict) and "__type__" in wanted
            shown = self._shown.setdefault(block, {})
            props = {
                name: value
                for name, value in (wanted if is_update else {"value": wanted}).items()
                if name != "__type__" and (name not in shown or shown[name] != value)
            }
            if "choices" in props and "value" in wanted:
                props["value"] = wanted["value"]
            # The person may have changed this very control since, and another drawing will follow.
            if behind and isinstance(block, gr.Tabs | gr.components.FormComponent | gr.Code):
                continue
            if props:
                shown |= props
                for name in props.keys() & {"value", "selected"}:
                    self._values[block] = props[name]
                changes[block] = gr.update(**props)
        return changes
