"""Writes a guard again beside the models that read for it."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml

from icem_guard.compute.files import file_errors, replacing
from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.confirmed import Confirmed
from icem_guard.guard.concepts.model import ModelConcept
from icem_guard.guard.concepts.statement import Statement
from icem_guard.guard.definition.document import Document
from icem_guard.guard.definition.schema import GuardFile
from icem_guard.guard.definition.sources import (
    EXPORTED_CONSENT,
    EXPORTED_MODELS,
    GUARD_FILE,
    Readers,
    default_name,
    locate_guard,
    model_folder,
)
from icem_guard.guard.guard import Guard
from icem_guard.model import ICEM


def export_guard(source: str, folder: Path) -> None:
    """The folder runs with no download, and under icem-guard-lite."""
    path = locate_guard(source)
    document = Document(path)
    with document.located():
        concepts = GuardFile.model_validate(document.data()).concepts
    for name, concept in concepts.items():
        if isinstance(concept, Statement):
            raise ICEMError(
                f"'{name}' is a statement, which needs an annotator, so the guard cannot be exported. "
                f"Distil it first: icem-guard train {source} --unlabelled CONVERSATIONS.jsonl --out DIR"
            )
    Guard.load(path, device="cpu")
    is_earlier_export = (folder / EXPORTED_MODELS).is_dir() and (
        folder / GUARD_FILE
    ).resolve() != path.resolve()
    if (folder / GUARD_FILE).exists() and not is_earlier_export:
        raise ICEMError(f"{folder} holds a guard that would be lost. Choose another folder.")
    with file_errors(f"write {folder}"):
        (folder / EXPORTED_MODELS).mkdir(parents=True, exist_ok=True)
    named = dict.fromkeys(each.model for each in concepts.values() if isinstance(each, ModelConcept))
    # Numbered, since two models may lie in folders of one name.
    places = {name: f"{EXPORTED_MODELS}/{at}-{Path(name).name}" for at, name in enumerate(named, 1)}
    for name, place in places.items():
        ICEM.load(model_folder(path.parent, name) or name, device="cpu").export(folder / place)
    write_with_models(path, folder, lambda fields: places[fields["model"]] if "model" in fields else None)


def write_with_models(
    source: Path, folder: Path, model_for: Callable[[Mapping[str, Any]], str | None]
) -> None:
    """The same file as `folder`'s guard. `model_for` names a concept's new model, or leaves it with None."""
    document = Document(source)
    data, root = document.data(), document.root
    if any(isinstance(each, Confirmed) for each in GuardFile.model_validate(data).concepts.values()):
        consent = Readers(source.parent, None, "cpu").consent.folder
        with file_errors(f"write {folder}"):
            shutil.copytree(consent, folder / EXPORTED_CONSENT, dirs_exist_ok=True)
    for name, node in next(value.value for key, value in root.value if key.value == "concepts"):
        if model := model_for(data["concepts"][name.value]):
            kept = [
                pair for pair in node.value if pair[0].value not in ("model", "examples", "counterexamples")
            ]
            node.value = [*kept, (_scalar("model"), _scalar(model))]
    if "name" not in data:
        root.value.insert(0, (_scalar("name"), _scalar(default_name(source))))
    text = yaml.serialize(root, Dumper=yaml.BaseDumper, allow_unicode=True, width=110)
    with file_errors(f"write {folder / GUARD_FILE}"), replacing(folder / GUARD_FILE) as draft:
        draft.write_text(text, encoding="utf-8")


def _scalar(text: str) -> yaml.ScalarNode:
    return yaml.ScalarNode(yaml.resolver.BaseResolver.DEFAULT_SCALAR_TAG, text)
