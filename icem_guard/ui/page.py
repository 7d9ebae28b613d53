"""The Gradio app. It holds one HTML component, whose script exchanges actions for drawings."""

from pathlib import Path
from typing import Any

import gradio as gr
from starlette.concurrency import run_in_threadpool

from icem_guard.ui.exchange import exchange, refusal
from icem_guard.ui.markup import render
from icem_guard.ui.owners import owner_of
from icem_guard.ui.state.transfers import MAX_MEGABYTES
from icem_guard.ui.state.workspace import Workspaces


def build_page(workspaces: Workspaces) -> gr.Blocks:
    # Gradio's own events can overtake each other, and are lost with the connection. So there are none.
    async def act(sent: dict[str, Any], request: gr.Request) -> dict[str, Any]:
        connection: Any = request
        login = await connection.app.get_current_user(connection)
        if (owner := owner_of(connection, login)) is None:
            return refusal(
                "The page keeps your work under a cookie. Allow cookies for it, and load it again."
            )
        return await run_in_threadpool(exchange, workspaces, owner, sent, login)

    page = gr.Blocks(title="ICEM Guard", analytics_enabled=False)
    with page:
        gr.HTML(
            render("frame", "closed", words="Opening…", kind="quiet"),
            elem_classes="page",
            js_on_load=Path(__file__).with_name("page.js").read_text(encoding="utf-8"),
            server_functions=[act],
            apply_default_css=False,
            max_bytes=MAX_MEGABYTES * 2**20,
        )
    return page
