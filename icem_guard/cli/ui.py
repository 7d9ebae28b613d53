"""`icem-guard ui`."""

import os
from functools import partial
from pathlib import Path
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
    host: options.HostOption = "127.0.0.1",
    port: Annotated[
        int | None,
        Option(envvar="GRADIO_SERVER_PORT", min=1, max=65535, help="By default, 7860 or the next."),
    ] = None,
    login: Annotated[
        list[str] | None,
        Option(metavar="NAME:PASSWORD", help="Ask for this login, or for ICEM_LOGIN's. Repeat it for more."),
    ] = None,
    workspaces: Annotated[
        Path | None,
        Option(envvar="ICEM_WORKSPACES", help="Where visitors' work is kept. By default, your data folder."),
    ] = None,
    root_path: Annotated[
        str | None,
        Option(envvar="GRADIO_ROOT_PATH", help="The path prefix that a proxy serves the page under."),
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open the workbench: compare, edit rules, mend errors, test guards and train, in a browser."""
    # Typer would split the variable at its spaces, which a password may have.
    passwords = _passwords(login or list(filter(None, [os.environ.get("ICEM_LOGIN")])))
    from icem_guard.ui import build
    from icem_guard.ui.server import serve

    page = partial(build, models or [], llm=llm, annotator=annotator, device=device, workspaces=workspaces)
    serve(page, host=host, port=port, passwords=passwords, root_path=root_path, browser=browser)


def _passwords(logins: list[str]) -> dict[str, str]:
    passwords: dict[str, str] = {}
    for login in logins:
        name, _, password = login.partition(":")
        if not (name and password):
            raise ICEMError("Write the login as NAME:PASSWORD.")
        if passwords.setdefault(name, password) != password:
            raise ICEMError(f"The login '{name}' has two passwords. Give each person a name of their own.")
    return passwords
