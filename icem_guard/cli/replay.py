"""`icem-guard replay`: what a new model, policy or guard would have decided."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from icem_guard.cli.options import AnnotatorOption, PolicyOption
from icem_guard.errors import ICEMError
from icem_guard.guard.definition.sources import names_guard
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.replay import replay_log
from icem_guard.model import ICEM


def replay(
    model: Annotated[str, Argument(help="A model's or a guard's name, folder or file.")],
    log: Annotated[Path, Argument(help="An audit log from a guard with audit_text=True.")],
    policy: PolicyOption = None,
    annotator: AnnotatorOption = None,
) -> None:
    """List, as JSON Lines, the logged decisions that this model and policy, or this guard, would change."""
    source: ICEM | Guard
    if not names_guard(model):
        source = ICEM.load(model, policy, annotator=annotator)
    elif policy is None:
        source = Guard.load(model, annotator=annotator)
    else:
        raise ICEMError("A guard's rules are in its own file, so leave out --policy.")
    replayed, changed = replay_log(source, log)
    for change in changed:
        print(change.model_dump_json(ensure_ascii=True))
    print(f"{len(changed):,} of {replayed:,} decisions would change.", file=sys.stderr)
