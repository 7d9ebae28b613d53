"""`icem-guard export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from icem_guard.cli import options
from icem_guard.model import ICEM


def export(
    model: options.ModelArgument,
    out: Annotated[Path, Option(help="The folder to write.")],
    policy: options.PolicyOption = None,
) -> None:
    """Write a self-contained copy of a model, which classifies with no download and without torch."""
    ICEM.load(model, policy, device="cpu").export(out)
    print(f"Exported to {out}")
