"""`icem-guard replay`: what a new model, policy or guard would have decided."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from icem_guard.cli import options
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.replay import replay_log
from icem_guard.model import ICEM


def replay(
    model: options.ModelOrGuardArgument,
    log: Annotated[Path, Argument(help="An audit log from a guard with audit_text=True.")],
    policy: options.PolicyOption = None,
    annotator: options.AnnotatorOption = None,
) -> None:
    """List, as JSON Lines, the logged decisions that this model and policy, or this guard, would change."""
    source: ICEM | Guard
    if options.is_guard(model, policy):
        source = Guard.load(model, annotator=annotator)
    else:
        source = ICEM.load(model, policy, annotator=annotator)
    replayed, changed = replay_log(source, log)
    for change in changed:
        print(change.model_dump_json(ensure_ascii=True))
    print(f"{len(changed):,} of {replayed:,} decisions would change.", file=sys.stderr)
