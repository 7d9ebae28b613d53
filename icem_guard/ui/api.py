"""The two endpoints for programs. Every other event of the page is private."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr
from gradio.events import api

from icem_guard.errors import ICEMError
from icem_guard.logic.rules import Rule
from icem_guard.logic.texts import check_text
from icem_guard.model import ICEM
from icem_guard.ui.owners import owner_of
from icem_guard.ui.state.comparison import short_field
from icem_guard.ui.state.workspace import Workspaces


def add_endpoints(workspaces: Workspaces) -> None:
    services = workspaces.services

    def open_model(name: str, request: gr.Request) -> ICEM:
        """A login has its own models and kept policies here too."""
        name = name or services.names[0]
        if (owner := owner_of(request)) is None:
            return services.open(name).model
        workspace = workspaces.of(owner)
        with workspace.lock:
            return workspace.state_of(name).model

    def predict(request: gr.Request, text: str, model: str = "") -> dict[str, Any]:
        """The label, the concepts with their evidence, and the rule."""
        with _refusing():
            made = open_model(model, request).predict(check_text(text), evidence=True)
            return made.model_dump(mode="json")

    def compare(
        request: gr.Request, text: str, model: str = "", rule: str = "", instruction: str = ""
    ) -> dict[str, Any]:
        """The LLM's verdict under the model's own rule, and under `rule` if one is given."""
        with _refusing():
            opened = open_model(model, request)
            own: dict[str, Any] = {opened.task.input: check_text(text)}
            steered = own | {"rule": Rule.parse(short_field(rule), opened.task)} if rule.strip() else None

            def work(_: Any) -> dict[str, Any]:
                chain = services.chain(opened, short_field(instruction).strip())
                sides = {"controlled": own, "intervened": steered}
                return {side: to and chain.invoke(to).model_dump(mode="json") for side, to in sides.items()}

            return services.writing.submit(work).wait()

    api(predict, api_name="predict")
    api(compare, api_name="compare")


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except ICEMError as error:
        raise gr.Error(str(error), print_exception=False) from None
