"""`icem-guard replay`: what a new model or policy would have decided."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from icem_guard.cli.options import ModelArgument, PolicyOption
from icem_guard.guard.replay import replay_log
from icem_guard.model import ICEM


def replay(
    model: ModelArgument,
    log: Annotated[Path, Argument(help="An audit log from a guard with audit_text=True.")],
    policy: PolicyOption = None,
) -> None:
    """List, as JSON Lines, the logged decisions that this model and policy would change."""
    replayed, changed = replay_log(ICEM.load(model, policy), log)
    for change in changed:
        print(change.model_dump_json(ensure_ascii=True))
    print(f"{len(changed):,} of {replayed:,} decisions would change.", file=sys.stderr)
