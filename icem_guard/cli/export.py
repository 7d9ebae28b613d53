"""`icem-guard export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from icem_guard.cli import options
from icem_guard.guard.exporting import export_guard
from icem_guard.model import ICEM


def export(
    source: options.ModelOrGuardArgument,
    out: Annotated[Path, Option(help="The folder to write.")],
    policy: options.PolicyOption = None,
) -> None:
    """Write a self-contained copy of a model or a guard, which runs with no download and without torch."""
    if options.is_guard(source, policy):
        export_guard(source, out)
    else:
        ICEM.load(source, policy, device="cpu").export(out)
    print(f"Exported to {out}")
