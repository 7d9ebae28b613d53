"""The `icem-guard` command. Results go to stdout; progress and errors go to stderr."""

import io
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from typer import Typer

from icem_guard.cli.annotate import annotate
from icem_guard.cli.check import check
from icem_guard.cli.evaluate import evaluate
from icem_guard.cli.explain import explain
from icem_guard.cli.export import export
from icem_guard.cli.mcp import mcp
from icem_guard.cli.predict import predict
from icem_guard.cli.propose import propose
from icem_guard.cli.replay import replay
from icem_guard.cli.rules import rules
from icem_guard.cli.serve import serve
from icem_guard.cli.suggest import suggest
from icem_guard.cli.terminal import checked_stdout
from icem_guard.cli.train import train
from icem_guard.cli.ui import ui
from icem_guard.compute.installation import INSTALL_IN_FULL, is_light
from icem_guard.errors import ICEMError

app = Typer(
    help="Decide about texts by logic rules that a person can read and edit.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    ui,
    explain,
    predict,
    rules,
    propose,
    annotate,
    train,
    suggest,
    evaluate,
    export,
    check,
    replay,
    serve,
    mcp,
):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with _notices_on_stderr(), checked_stdout():
            app(arguments, prog_name="icem-guard")
    except ICEMError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except ModuleNotFoundError as error:
        if not is_light():
            raise
        print(
            f"Error: This needs {error.name}, which the light package lacks. {INSTALL_IN_FULL}",
            file=sys.stderr,
        )
        sys.exit(1)


@contextmanager
def _notices_on_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("icem_guard"), logging.StreamHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
