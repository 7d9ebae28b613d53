"""Joins Gradio's events to the state. An event only changes the state, and one drawing follows it.

button = gr.Button("Reset")
page.on(button.click, lambda window: window.comparison.reset())
page.draws(lambda window: {button: gr.update(interactive=bool(window.comparison.settings))})
"""

import base64
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import gradio as gr
from gradio.blocks import Block
from gradio.components import Component

from icem_guard.errors import ICEMError
from icem_guard.ui.jobs import UNEXPECTED
from icem_guard.ui.markup import message
from icem_guard.ui.owners import owner_of
from icem_guard.ui.sessions import Session
from icem_guard.ui.state.transfers import Transfer
from icem_guard.ui.state.window import TABS, Notice, Tab, Window
from icem_guard.ui.state.workspace import Workspaces

logger = logging.getLogger(__name__)

# For each component, its value or a `gr.update`.
Drawing: TypeAlias = dict[Any, Any]
Draw: TypeAlias = Callable[[Window], Drawing]
# It gets the window and the event's values. A `Transfer` that it returns is downloaded.
Action: TypeAlias = Callable[..., object]

_SESSIONS_KEPT = 20
_LOOK_EVERY_SECONDS = 0.7
_NO_OWNER = "The page keeps your work under a cookie. Allow cookies for it, and load it again."


class Page:
    def __init__(self, workspaces: Workspaces) -> None:
        self._workspaces, self._lock = workspaces, threading.Lock()
        # Under None is what stays in view around the tabs.
        self._draws: dict[Tab | None, list[Draw]] = {name: [] for name in (None, *TABS)}
        self._tab: Tab | None = None
        self._tab_of: dict[Block, Tab] = {}
        # A tab is drawn when its signal changes. One drawing for all would cost time for every component.
        self._signals = {name: gr.Textbox(visible=False) for name in TABS}
        self._status, self._download = gr.JSON(visible=False), gr.JSON(visible=False)
        self._timer = gr.Timer(_LOOK_EVERY_SECONDS, active=False)
        self._notice = gr.HTML("", elem_id="notice", elem_classes="view", apply_default_css=False)
        self._private: dict[str, Any] = {
            "api_visibility": "private",
            "queue": False,
            # The state checks every choice. Gradio's own list of them does not outlast a restart.
            "preprocess": False,
            "show_progress": "hidden",
            "show_progress_on": self._status,
        }
        self.on(self._notice.click, lambda window: None)

    @contextmanager
    def on_tab(self, name: Tab) -> Iterator[None]:
        """The components that are made in this block are drawn only while that tab is open."""
        blocks, self._tab = _all_blocks(), name
        yield
        self._tab_of |= dict.fromkeys(set(_all_blocks()) - set(blocks), name)
        self._tab = None

    def draws(self, draw: Draw) -> Draw:
        self._draws[self._tab].append(draw)
        return draw

    def field(self, control: Any, edit: Action, submit: Action | None = None) -> None:
        """`edit` gets each value that the person gives the control. Enter then does `submit`."""

        def give(session: Session, _: gr.EventData, value: Any) -> None:
            if session.receive(control, value):
                session.window.begin()
                edit(session.window, value)

        def enter(session: Session, data: gr.EventData, value: Any) -> object:
            give(session, data, value)
            session.window.begin()
            return submit and submit(session.window)

        self._listen(control.input, give, [control])
        if submit:
            self._listen(control.submit, enter, [control])

    def on(self, trigger: Any, action: Action, *inputs: Component, event: bool = False) -> None:
        """The action gets the values of `inputs`, and with `event` Gradio's data too."""

        def act(session: Session, data: gr.EventData, *values: Any) -> object:
            if isinstance(data.target, gr.CheckboxGroup):
                session.receive(data.target, None)
            session.window.begin()
            return action(session.window, *values, *([data] if event else []))

        self._listen(trigger, act, list(inputs))

    def switch_tabs(self, tabs: gr.Tabs) -> None:
        def select(session: Session, data: gr.SelectData) -> None:
            # Gradio also reports the tab that a drawing has selected.
            if session.receive(tabs, name := TABS[data.index], "selected"):
                session.window.begin()
                session.window.tab = name

        self._listen(tabs.select, select, [])
        self.draws(lambda window: {tabs: gr.update(selected=window.tab)})

    def _listen(self, trigger: Any, handle: Callable[..., object], inputs: list[Component]) -> None:
        def run(request: gr.Request, data: gr.EventData, stamp: dict[str, Any], *values: Any) -> Drawing:
            session, download = self._session(request, stamp, stamp["sent"] - 1), None
            with session.turn(stamp["sent"]), session.window.workspace.lock:
                with _telling(session.window):
                    download = handle(session, data, *map(_storable, values))
                    session.renew()
                    session.window.save()
                return self._signal(session) | {self._download: _encoded(download)}

        trigger(
            run,
            [self._status, *inputs],
            [*self._signals.values(), self._download],
            js="(_, ...values) => [icem.stamp(1), ...values]",
            trigger_mode="multiple",
            **self._private,
        ).failure(None, js="() => icem.failed()")

    def connect(self, blocks: gr.Blocks) -> None:
        """Once every component is in place."""

        def look(request: gr.Request, stamp: dict[str, Any]) -> Drawing:
            return self._signal(self._session(request, stamp, stamp["sent"]))

        options = {"js": "() => [icem.stamp(0)]", "trigger_mode": "always_last", **self._private}
        script = blocks.load(None, js=Path(__file__).with_name("browser.js").read_text(encoding="utf-8"))
        for trigger in (script.then, self._timer.tick):
            looked = trigger(look, self._status, list(self._signals.values()), **options)
            looked.failure(None, js="() => icem.failed()")
        unseen = {*self._signals.values(), self._download}
        drawn = [block for block in _all_blocks() if block not in unseen and _can_change(block)]
        for name, signal in self._signals.items():
            outputs = [block for block in drawn if self._tab_of.get(block, name) == name]
            drew = signal.change(self._drawing(name), self._status, outputs, **options)
            drew.success(None, self._status, js="(status) => icem.drawn(status)")
            drew.failure(None, js="() => icem.failed()")
        self._download.change(None, self._download, js="(file) => icem.save(file)")

    def _drawing(self, tab: Tab) -> Callable[..., Drawing]:
        def draw(request: gr.Request, stamp: dict[str, Any]) -> Drawing:
            session = self._session(request, stamp, stamp["sent"])
            with session.window.workspace.lock:
                window, began = session.window, time.monotonic()
                drawing: Drawing = {}
                if window.tab != tab:
                    return {self._timer: gr.skip()}
                for part in (*self._draws[None], *self._draws[tab]):
                    with _telling(window):
                        drawing |= part(window)
                # A job that ended during the drawing may be only half in it, and gets one more look.
                busy = any(job.active or job.moved_at >= began for job in window.workspace.jobs)
                drawing[self._timer] = gr.update(active=busy)
                drawing[self._notice] = message(*window.notice) if window.notice else ""
                changes = session.changes(drawing, stamp["seen"], stamp["sent"])
                return changes | {self._status: {"done": session.done, "drawn": session.drawn, "jobs": busy}}

        return draw

    def _signal(self, session: Session) -> Drawing:
        return {self._signals[session.window.tab]: str(time.monotonic_ns())}

    def _session(self, request: gr.Request, stamp: dict[str, Any], done: int) -> Session:
        try:
            if (owner := owner_of(request, stamp["secret"])) is None:
                raise ICEMError(_NO_OWNER)
            workspace, name = self._workspaces.of(owner), str(request.session_hash)
            with self._lock:
                session = workspace.sessions.pop(name, None)
                session = session or Session(Window(workspace, request.username), done)
                session.renew()
                workspace.sessions = dict([*workspace.sessions.items(), (name, session)][-_SESSIONS_KEPT:])
            return session
        except ICEMError as error:
            raise gr.Error(message(str(error)), duration=None, print_exception=False) from None


@contextmanager
def _telling(window: Window) -> Iterator[None]:
    try:
        yield
    except ICEMError as error:
        window.notice = Notice(str(error))
    except Exception:
        logger.exception("The page failed.")
        window.notice = Notice(UNEXPECTED)


def _all_blocks() -> list[Block]:
    root = gr.context.get_blocks_context()
    assert root is not None
    return list(root.blocks.values())


def _can_change(block: Block) -> bool:
    """A row or a column is drawn only if it has an `elem_id`."""
    return isinstance(block, Component | gr.Tabs) or block.elem_id is not None


def _storable(value: Any) -> Any:
    """Half of an emoji can be pasted, but neither stored nor sent back."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _encoded(file: object) -> dict[str, Any] | None:
    """A `DownloadButton` would leave the file at an address, even after its owner has deleted everything."""
    if not isinstance(file, Transfer):
        return None
    return {"name": file.name, "content": base64.b64encode(file.content).decode(), "at": time.monotonic()}
