"""`icem-guard train GUARD`."""

from pathlib import Path
from typing import Any

from icem_guard.cli.check import print_failing_examples
from icem_guard.errors import ICEMError
from icem_guard.guard.distilling import agreement, check_guard_destination, distil, split_conversations
from icem_guard.guard.guard import Guard

_FOR_A_GUARD = ("unlabelled", "annotator", "max_annotate", "encoder", "tune", "quantise", "epochs")


def train_guard(source: str, out: Path, seed: int, device: str | None, options: dict[str, Any]) -> None:
    chosen = {name: value for name, value in options.items() if value is not None and value != []}
    for name in chosen:
        if name not in _FOR_A_GUARD:
            raise ICEMError(f"A guard learns from --unlabelled, so leave out --{name.replace('_', '-')}.")
    if "unlabelled" not in chosen:
        raise ICEMError("A guard learns from logged conversations. Give their file as --unlabelled.")
    check_guard_destination(out)
    to_learn, aside = split_conversations(chosen.pop("unlabelled"), seed)
    teacher = Guard.load(source, annotator=chosen.pop("annotator", None), device=device)
    student = distil(teacher, to_learn, out, seed=seed, device=device, **chosen)
    print(*agreement(teacher, student, aside).lines(), sep="\n")
    if examples := len(student.definition.examples):
        print(f"{examples - print_failing_examples(student)} of {examples} examples pass.")
    print(f"Saved to {out}")
