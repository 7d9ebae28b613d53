"""How a control reaches a visitor's state, and how that state comes back to the page.

An action changes the Visitor and the open tab is then drawn afresh, so no view can fall out of step.
"""

import base64
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeAlias
from weakref import WeakValueDictionary

import gradio as gr
from gradio.blocks import Block

from icem_guard.errors import ICEMError
from icem_guard.ui.markup import render
from icem_guard.ui.state.uploads import Folder
from icem_guard.ui.state.visitor import Notice, Visitor
from icem_guard.ui.workshop import Workshop

Updates: TypeAlias = dict[Block, Any]
Action: TypeAlias = Callable[..., Updates | None]

_SECONDS_BETWEEN_LOOKS = 0.5
# The page keeps looking a little after the last job ends, in case two replies crossed on the way.
_SECONDS_OF_GRACE = 1.5
_ACTIONS_AT_ONCE = 8

_SEND_CLICKS = """
element.addEventListener('click', (event) => {
    const button = event.target.closest('button[data-do]');
    if (button) trigger('click', {do: button.dataset.do, args: JSON.parse(button.dataset.args)});
});
"""
# A Gradio text box reports input only on `keypress`, which deleting, pasting and phone keyboards never send.
REPORT_EVERY_EDIT = """
document.addEventListener('input', (event) => {
    event.target.dispatchEvent(new KeyboardEvent('keypress', {bubbles: true}));
});
"""
_SAVE_FILE = """
watch('value', () => {
    if (!props.value) return;
    const link = document.createElement('a');
    const bytes = Uint8Array.from(atob(props.value.data), (letter) => letter.charCodeAt(0));
    link.href = URL.createObjectURL(new Blob([bytes], {type: 'application/octet-stream'}));
    link.download = props.value.name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
    props.value = '';
});
"""


class View(Protocol):
    def draw(self, visitor: Visitor) -> Updates: ...


def panel(name: str) -> gr.HTML:
    """A place for a template. A button in it names an action in `data-do`."""
    return gr.HTML(elem_id=name, elem_classes="panel", js_on_load=_SEND_CLICKS, apply_default_css=False)


def changed(visitor: Visitor, control: Block, **properties: Any) -> Updates:
    """An update only if it is news, since setting a control closes its menu under the visitor's hand."""
    if visitor.sent.get(control) == properties:
        return {}
    visitor.sent[control] = properties
    return {control: gr.update(**properties)}


class _Beside(ICEMError):
    def __init__(self, error: ICEMError, place: gr.HTML) -> None:
        super().__init__(str(error))
        self.place = place


@contextmanager
def beside(place: gr.HTML) -> Iterator[None]:
    """An error in this block shows at `place`, and not where the action's errors usually do."""
    try:
        yield
    except _Beside:
        raise
    except ICEMError as error:
        raise _Beside(error, place) from None


class Wiring:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop
        self._visitor = gr.State(None)
        self._by_session: WeakValueDictionary[str, Visitor] = WeakValueDictionary()
        self._admitting = threading.Lock()
        self._timer = gr.Timer(_SECONDS_BETWEEN_LOOKS, active=False)
        self._saver = gr.HTML(html_template="", js_on_load=_SAVE_FILE, elem_id="saver")
        self._places: list[gr.HTML] = []
        self._frame: View
        self._tabs: Mapping[str, View]
        self._outputs: list[Any]

    def place(self, name: str) -> gr.HTML:
        """A place for errors and notices."""
        self._places.append(panel(name))
        return self._places[-1]

    def start(self, page: gr.Blocks, frame: View, tabs: Mapping[str, View], outputs: Sequence[Block]) -> None:
        """Call once every component exists, and before any `on`."""
        self._frame, self._tabs = frame, tabs
        self._outputs = list(
            dict.fromkeys([self._visitor, self._timer, self._saver, *self._places, *outputs])
        )
        self._listen(self._timer.tick, lambda visitor, _: None, [], None, "once")

        def leave(request: gr.Request) -> None:
            if visitor := self._by_session.get(str(request.session_hash)):
                visitor.leave()

        page.unload(leave)

    def on(
        self,
        event: Any,
        action: Action,
        inputs: Sequence[Block] = (),
        *,
        errors: gr.HTML,
        typing: bool = False,
    ) -> None:
        """`action` gets the visitor and the inputs' values. In `typing`, only the last keystroke counts."""
        mode = "always_last" if typing else "multiple"
        self._listen(event, lambda visitor, _, *values: action(visitor, *values), inputs, errors, mode)

    def on_buttons(
        self, view: gr.HTML, actions: Mapping[str, Action], inputs: Sequence[Block] = (), *, errors: gr.HTML
    ) -> None:
        """The action that a button names gets the visitor, the inputs' values, and the button's arguments."""

        def press(visitor: Visitor, button: gr.EventData, *values: Any) -> Updates | None:
            return actions[button.do](visitor, *values, *button.args)

        self._listen(view.click, press, inputs, errors, "multiple")

    def download(self, name: str, write: Callable[[Path], object]) -> Updates:
        """The file travels in the reply itself, so it has no address that another visitor could ask for."""
        folder = Folder()
        with folder.hidden():
            write(folder.path / name)
        data = base64.b64encode((folder.path / name).read_bytes()).decode()
        return {self._saver: {"name": name, "data": data, "serial": uuid.uuid4().hex}}

    def _listen(
        self, event: Any, action: Action, inputs: Sequence[Block], errors: gr.HTML | None, mode: str
    ) -> None:
        def handle(visitor: Visitor | None, request: gr.Request, data: gr.EventData, *values: Any) -> Updates:
            visitor = visitor or self._admit(request, arriving=event.event_name in ("load", "select"))
            with visitor.lock:
                if errors is not None:
                    visitor.notices.clear()
                updates = None
                try:
                    updates = action(visitor, data, *values)
                except ICEMError as error:
                    visitor.notices[getattr(error, "place", errors)] = Notice(str(error))
                return self._draw(visitor) | (updates or {})

        event(
            handle,
            [self._visitor, *inputs],
            self._outputs,
            trigger_mode=mode,
            show_progress="hidden",
            api_visibility="private",
            concurrency_id="page",
            concurrency_limit=_ACTIONS_AT_ONCE,
        )

    def _admit(self, request: gr.Request, arriving: bool) -> Visitor:
        """A page that opens sends several events at once, and all of them must meet one Visitor."""
        session = str(request.session_hash)
        with self._admitting:
            visitor = self._by_session.get(session)
            if visitor is None:
                visitor = self._by_session[session] = Visitor(self._workshop)
                if arriving:
                    # The timer starts off. Saying so again could cross a reply that turns it on, for good.
                    changed(visitor, self._timer, active=False)
                else:
                    gr.Warning("The server no longer had this page's edits and files, so it starts afresh.")
            return visitor

    def _draw(self, visitor: Visitor) -> Updates:
        # Asked before drawing: a job that ends in between then gets one more look.
        if visitor.busy:
            visitor.last_busy = time.monotonic()
        watching = time.monotonic() - visitor.last_busy < _SECONDS_OF_GRACE
        return {
            self._visitor: visitor,
            **changed(visitor, self._timer, active=watching),
            **{place: render("parts", "notice", shown=visitor.notices.get(place)) for place in self._places},
            **self._frame.draw(visitor),
            **self._tabs[visitor.tab].draw(visitor),
        }
