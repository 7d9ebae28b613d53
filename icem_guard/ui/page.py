"""The page: a heading, the model picker and four tabs."""

from functools import partial

import gradio as gr
from gradio.blocks import Block

from icem_guard.ui.markup import render
from icem_guard.ui.state.visitor import Visitor
from icem_guard.ui.tabs.batch import BatchTab
from icem_guard.ui.tabs.compare import CompareTab
from icem_guard.ui.tabs.rules import RulesTab
from icem_guard.ui.tabs.train import TrainTab
from icem_guard.ui.wiring import Updates, Wiring, changed, panel
from icem_guard.ui.workshop import Workshop

_FIRST_TAB = "compare"
_MAX_QUEUED_ACTIONS = 200
# Gradio's copy of an upload is needed only until the visitor's own is made.
_SECONDS_UPLOADS_STAY = 120


class _Frame:
    """What stays in view around the tabs."""

    def __init__(self, workshop: Workshop, wiring: Wiring) -> None:
        with gr.Row(elem_id="top", equal_height=False):
            with gr.Column(scale=3, min_width=280):
                self.heading = panel("heading")
            with gr.Column(scale=1, min_width=240):
                self.picker = gr.Dropdown(workshop.names, label="Model", filterable=False, elem_id="picker")
        self.errors = wiring.place("picker-error")
        self.tabs = gr.Tabs(selected=_FIRST_TAB)

    def draw(self, visitor: Visitor) -> Updates:
        desk = visitor.desk
        visitor.sent.setdefault(self.tabs, {"selected": _FIRST_TAB})
        return {
            self.heading: render(
                "parts", "heading", model=desk.model, edited=desk.model is not desk.offer.model
            ),
            **changed(visitor, self.picker, choices=visitor.model_names, value=desk.offer.name),
            **changed(visitor, self.tabs, selected=visitor.tab),
        }


def build_page(workshop: Workshop) -> gr.Blocks:
    uploads_stay = (_SECONDS_UPLOADS_STAY, _SECONDS_UPLOADS_STAY)
    page = gr.Blocks(title="ICEM Guard", analytics_enabled=False, delete_cache=uploads_stay)
    with page:
        wiring = Wiring(workshop)
        frame = _Frame(workshop, wiring)
        with frame.tabs:
            with gr.Tab("Compare", id="compare") as compare_handle:
                compare = CompareTab(wiring)
            with gr.Tab("Rules", id="rules") as rules_handle:
                rules = RulesTab(wiring)
            with gr.Tab("Batch", id="batch") as batch_handle:
                batch = BatchTab(wiring, compare)
            with gr.Tab("Train", id="train") as train_handle:
                train = TrainTab(wiring, compare)
        tabs = {"compare": compare, "rules": rules, "batch": batch, "train": train}
        drawn = [part for owner in (frame, *tabs.values()) for part in _components(owner)]
        wiring.start(page, frame, tabs, drawn)  # type: ignore[arg-type]
        for tab in (compare, rules, batch, train):
            tab.connect()

        def pick(visitor: Visitor, name: str, text: str) -> Updates | None:
            if name == visitor.desk.offer.name:
                return None
            # If the model fails to load, the picker must be put back.
            visitor.sent.pop(frame.picker, None)
            compare.keep_text(visitor, text)
            visitor.pick(name)
            return compare.show(visitor)

        def select(name: str, visitor: Visitor) -> Updates | None:
            visitor.tab = name
            # The browser is there already, and may have moved on by the time that a reply arrives.
            changed(visitor, frame.tabs, selected=name)
            return compare.follow(visitor) if name == "compare" else None

        wiring.on(page.load, compare.show, errors=compare.errors)
        wiring.on(frame.picker.input, pick, [frame.picker, compare.text], errors=frame.errors)
        for handle in (compare_handle, rules_handle, batch_handle, train_handle):
            wiring.on(handle.select, partial(select, str(handle.id)), errors=frame.errors)
    page.queue(max_size=_MAX_QUEUED_ACTIONS, api_open=False)
    return page


def _components(owner: object) -> list[Block]:
    parts = vars(owner).values()
    inner = [block for part in parts for block in getattr(part, "controls", [])]
    return [*(part for part in parts if isinstance(part, Block)), *inner]
