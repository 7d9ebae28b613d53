"""Small groups of Gradio components that several tabs use."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import gradio as gr

from icem_guard.errors import ICEMError
from icem_guard.ui.jobs import Job
from icem_guard.ui.markup import message, render
from icem_guard.ui.page import Action, Drawing, Page
from icem_guard.ui.state.transfers import Transfer
from icem_guard.ui.state.window import Window

Item = TypeVar("Item")

_REPORT_CLICKS = """element.addEventListener('click', ({target}) => {
    const button = target.closest('button[value]');
    if (button) trigger('click', {value: button.value});
});"""


def view(html: str = "", *, name: str | None = None, classes: str = "") -> gr.HTML:
    """For what `markup` renders. It takes no room while it is empty."""
    classes_ = ["view", *classes.split()]
    return gr.HTML(
        html, elem_id=name, elem_classes=classes_, apply_default_css=False, js_on_load=_REPORT_CLICKS
    )


def on_press(page: Page, html: gr.HTML, action: Action) -> None:
    """For buttons inside a view. A button's `value` is the action's arguments, as JSON."""
    page.on(html.click, lambda window, data: action(window, *json.loads(data.value)), event=True)


def hint(text: str) -> gr.HTML:
    return view(message(text))


def card(name: str | None = None, **options: Any) -> gr.Column:
    return gr.Column(elem_id=name, elem_classes="card", **options)


def small_button(words: str, **options: Any) -> gr.Button:
    return gr.Button(words, size="sm", **options)


def menu(label: str) -> gr.Dropdown:
    return gr.Dropdown(label=label, filterable=False, elem_classes="inline")


def options(names: Iterable[str], value: str | None, empty: str = "", **more: Any) -> Any:
    """An update for a menu or a row of choices. `empty` is the words for choosing none, whose value is ""."""
    choices = [*([(empty, "")] if empty else []), *((name, name) for name in names)]
    return gr.update(choices=choices, value=value or ("" if empty else None), **more)


def table(name: str, widths: Sequence[str], **more: Any) -> gr.Dataframe:
    """Its cells are HTML, so each must come from `markup`."""
    fixed: dict[str, Any] = {"interactive": False, "wrap": True, "show_label": False, "buttons": []}
    return gr.Dataframe(
        type="array", datatype="html", column_widths=list(widths), elem_id=name, **fixed, **more
    )


def upload_button(page: Page, words: str, action: Action, *, small: bool = False) -> gr.UploadButton:
    """The action gets a `Transfer`. Gradio's copy of the file is deleted."""
    button = gr.UploadButton(words, size="sm" if small else "lg")

    def receive(window: Window, file: Mapping[str, str]) -> None:
        path = Path(file["path"]).resolve()
        if not (path.is_relative_to(Path(button.GRADIO_CACHE).resolve()) and path.is_file()):
            raise ICEMError("The upload did not arrive. Choose the file again.")
        content = path.read_bytes()
        path.unlink()
        action(window, Transfer.received(file.get("orig_name") or path.name, content))

    page.on(button.upload, receive, button)
    return button


def confirmed(
    page: Page, words: str, sure: str, action: Action, when: Callable[[Window], object] = lambda _: True
) -> None:
    """A button that asks before it deletes. It shows only `when` there is something to delete."""
    button, refuse = small_button(words, visible=False), small_button("No", visible=False)
    name = str(id(button))

    def press(window: Window) -> None:
        if window.asked == name:
            action(window)
        else:
            window.confirming = name

    page.on(button.click, press)
    page.on(refuse.click, lambda window: None)

    @page.draws
    def draw(window: Window) -> Drawing:
        asking = window.confirming == name
        looks = {"value": sure, "variant": "stop"} if asking else {"value": words, "variant": "secondary"}
        return {button: gr.update(visible=bool(when(window)), **looks), refuse: gr.update(visible=asking)}


def progress(
    page: Page, job_of: Callable[[Window], Job[Any] | None], doing: str, cancel: Action | None = None
) -> None:
    """A job's progress or failure. `gr.Progress` would end with the request, and a job outlasts the page."""

    def cancel_job(window: Window) -> None:
        if job := job_of(window):
            job.cancel()

    with gr.Row(elem_classes="progress-row"):
        bar, stop = view(), small_button("Cancel", visible=False)
    page.on(stop.click, cancel or cancel_job)

    @page.draws
    def draw(window: Window) -> Drawing:
        job = job_of(window)
        return {
            bar: render("parts", "progress", job, doing) if job else "",
            stop: gr.update(visible=bool(job and job.active)),
        }


class Pager:
    def __init__(self, page: Page, name: str, size: int) -> None:
        self._name, self._size = name, size

        def turn(window: Window, step: int) -> None:
            window.pages[name] = window.pages.get(name, 0) + step

        with gr.Row(elem_classes="pager"):
            self._back = small_button("Previous", visible=False, elem_classes="repeats")
            self._place = view()
            self._on = small_button("Next", visible=False, elem_classes="repeats")
        page.on(self._back.click, lambda window: turn(window, -1))
        page.on(self._on.click, lambda window: turn(window, 1))

    def draw(self, window: Window, items: Sequence[Item]) -> tuple[Sequence[Item], Drawing]:
        """The items of the page that the window has turned to, and the pager itself."""
        number = max(0, min(window.pages.get(self._name, 0), (len(items) - 1) // self._size))
        window.pages[self._name] = number
        first, last = number * self._size, min((number + 1) * self._size, len(items))
        return items[first:last], self.between(first, last, len(items))

    def between(self, first: int, last: int, total: int) -> Drawing:
        several = total > last - first
        return {
            self._back: gr.update(visible=several, interactive=first > 0),
            self._place: message(f"{first + 1:,}–{last:,} of {total:,}" if several else ""),
            self._on: gr.update(visible=several, interactive=last < total),
        }
