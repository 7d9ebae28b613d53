"""`icem-guard ui`."""

from typing import Annotated

from typer import Argument, Option

from icem_guard.cli import options
from icem_guard.errors import ICEMError


def ui(
    models: Annotated[
        list[str] | None, Argument(help="Model folders or Hugging Face repositories to offer first.")
    ] = None,
    llm: options.LLMOption = None,
    annotator: options.AnnotatorOption = None,
    device: options.DeviceOption = None,
    host: Annotated[
        str, Option(help="The address to listen on. 0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        Option(envvar="GRADIO_SERVER_PORT", min=1, max=65535, help="By default, 7860 or the next."),
    ] = None,
    login: Annotated[
        str | None, Option(envvar="ICEM_LOGIN", metavar="NAME:PASSWORD", help="Ask for this login.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open the workbench: compare, edit rules, run a file and train, in a browser."""
    name, _, password = (login or "").partition(":")
    if login is not None and not (name and password):
        raise ICEMError("Write the login as NAME:PASSWORD.")
    from icem_guard.ui.server import serve
    from icem_guard.ui.workshop import Workshop

    workshop = Workshop(models or [], llm=llm, annotator=annotator, device=device)
    serve(workshop, host=host, port=port, login=(name, password) if login else None, browser=browser)
