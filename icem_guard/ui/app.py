"""The whole page: the model picker, the tabs, and the workspace's footer."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import gradio as gr
from platformdirs import user_data_path

from icem_guard.ui.api import add_endpoints
from icem_guard.ui.controls import confirmed, small_button, view
from icem_guard.ui.markup import message, render
from icem_guard.ui.page import Drawing, Page
from icem_guard.ui.services import Services
from icem_guard.ui.state.store import QUOTA_MEGABYTES
from icem_guard.ui.state.window import TABS, Notice, Window
from icem_guard.ui.state.workspace import Workspaces
from icem_guard.ui.tabs import batch, compare, guard, rules, train

_TABS = dict(zip(TABS, (compare, rules, batch, guard, train), strict=True))
_HOUR = 3600


def build(
    models: Sequence[str] = (),
    *,
    llm: str | None = None,
    annotator: str | None = None,
    device: str | None = None,
    workspaces: str | PathLike[str] | None = None,
) -> gr.Blocks:
    """The workbench, to launch or to mount. Give its address and login to Gradio's call that does so."""
    services = Services(models, llm=llm, annotator=annotator, device=device)
    folder = Path(workspaces or user_data_path("icem-guard") / "workspaces").expanduser()
    blocks = lay_out(Workspaces(folder, services))
    services.open(services.names[0])
    services.load_llm_behind()
    return blocks


def lay_out(workspaces: Workspaces) -> gr.Blocks:
    blocks = gr.Blocks(title="ICEM Guard", analytics_enabled=False, delete_cache=(_HOUR, _HOUR))
    with blocks, gr.Column(elem_id="icem"):
        # Here and not in `launch`, so that the look goes wherever the page is mounted.
        style = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
        gr.HTML(f"<style>{style}</style>", elem_id="style")
        page = Page(workspaces)
        _header(page)
        with gr.Tabs() as tabs:
            for name, module in _TABS.items():
                with gr.Tab(name.capitalize(), id=name), page.on_tab(name):
                    module.build(page)
        page.switch_tabs(tabs)
        _footer(page)
        page.connect(blocks)
        add_endpoints(workspaces)
    blocks.queue(max_size=64)
    return blocks


def _header(page: Page) -> None:
    with gr.Row(elem_id="header"):
        title = view(render("parts", "title", "Opening…"))
        picker = gr.Dropdown(label="Model", filterable=False, elem_id="model", elem_classes="inline")
    picker.input(None, js="() => icem.loading()")
    page.field(picker, lambda window, name: window.pick(name))

    @page.draws
    def draw_picker(window: Window) -> Drawing:
        models = window.workspace.models
        names = [(f"{name} (yours)" if name in models.records else name, name) for name in models.names]
        return {picker: gr.update(choices=names, value=window.model_name)}

    @page.draws
    def draw_title(window: Window) -> Drawing:
        state = window.state
        edited = state.model.policy != state.listed.model.policy
        drafted = state.editor.draft is not None and window.tab not in ("rules", "guard")
        return {title: render("parts", "title", state.model.task.description or "", edited, drafted)}


def _footer(page: Page) -> None:
    def erase(window: Window) -> None:
        window.workspace.erase()
        window.notice = Notice("All your work has been deleted from the server.", "done")

    with gr.Row(elem_id="footer"):
        usage = view()
        confirmed(page, "Delete everything", "Yes, delete all my work", erase)
        sign_out = small_button("Sign out", visible=False)
    sign_out.click(None, js="() => icem.signOut()")

    @page.draws
    def draw(window: Window) -> Drawing:
        used = f"{window.workspace.store.megabytes:.1f} of {QUOTA_MEGABYTES} MB"
        return {
            usage: message(f"Your work is kept on the server for {window.login or 'this browser'}: {used}."),
            sign_out: gr.update(visible=window.login is not None),
        }
