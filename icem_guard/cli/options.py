"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from icem_guard.compute.resources import MANIFEST_FILE, shipped_models
from icem_guard.errors import ICEMError
from icem_guard.guard.definition.sources import names_guard

ModelArgument = Annotated[
    str, Argument(help="A shipped model's name, a model folder, or a Hugging Face repository.")
]
ModelOrGuardArgument = Annotated[
    str, Argument(metavar="MODEL|GUARD", help="A model, or a guard's file, folder or shipped name.")
]
GuardArgument = Annotated[str, Argument(help="A guard's file, folder or shipped name.")]
TaskArgument = Annotated[str, Argument(help="A task file, or a shipped task's name.")]
FileArgument = Annotated[Path, Argument(help="Texts in CSV, TSV, XLSX, JSON Lines or Parquet.")]

PolicyOption = Annotated[
    Path | None, Option(help="A YAML file that pins and bans rules. It replaces a saved policy.")
]
DeviceOption = Annotated[
    str | None, Option(help="cpu, cuda, cuda:1 or mps. By default, the best one there is.")
]
TextColumnOption = Annotated[
    str | None, Option(help="The column of texts, if not the task's input or 'text'.")
]
LabelColumnOption = Annotated[str | None, Option(help="The column of labels, if not 'label'.")]
EncodingOption = Annotated[str | None, Option(help="The file's encoding, such as cp1252, if not UTF-8.")]
AnnotatorOption = Annotated[
    str | None,
    Option(help="An entailment model (by default, DeBERTa), a local LLM, a .gguf file or provider:model."),
]
LLMOption = Annotated[
    str | None,
    Option(help="A Hugging Face id, a .gguf file or provider:model. By default, granite-3.3-2b-instruct."),
]
OutOption = Annotated[Path | None, Option(help="Write a table here, in place of JSON Lines on stdout.")]
ResumeOption = Annotated[bool, Option("--resume", help="Continue a killed run that was writing --out.")]
EngineOption = Annotated[
    Literal["local", "ray"], Option(help="Run in this process, or in Ray actors (the ray extra).")
]
WorkersOption = Annotated[int, Option(min=1, help="How many Ray actors to run.")]
RayAddressOption = Annotated[
    str | None, Option(help="A Ray cluster to join. By default a local one is started.")
]
HostOption = Annotated[str, Option(help="The address to listen on. 0.0.0.0 lets other machines in.")]
AuditOption = Annotated[Path | None, Option(help="Append each decision to this JSON Lines file.")]
AuditTextOption = Annotated[
    bool, Option("--audit-text", help="Keep the texts in the audit log, so that it can be replayed.")
]
ShadowOption = Annotated[bool, Option("--shadow", help="Record a guard's findings, and let everything pass.")]


def is_guard(source: str, policy: Path | None) -> bool:
    """A YAML file is no model, so one that is missing or wrong gets a guard's message."""
    if not names_guard(source) and not source.lower().endswith((".yaml", ".yml")):
        return False
    if policy:
        raise ICEMError("--policy is for a model. A guard's rules are in its own file.")
    return True


def for_workers(name: str) -> str:
    """A model's name means the same to every Ray worker, and a relative path does not."""
    on_disk = Path(name, MANIFEST_FILE) if name in shipped_models() else Path(name)
    return str(Path(name).resolve()) if on_disk.exists() else name
