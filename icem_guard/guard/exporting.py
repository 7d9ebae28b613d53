"""Writes a guard again beside the models that read for it."""

from collections.abc import Callable, Mapping
from pathlib import Path

import yaml

from icem_guard.compute.files import file_errors, replacing
from icem_guard.errors import ICEMError
from icem_guard.guard.entries import Entry
from icem_guard.guard.guard import Guard
from icem_guard.guard.sources import GUARD_FILE, default_name, locate_guard, model_folder
from icem_guard.model import ICEM

EXPORTED_MODELS = "exported"


def export_guard(source: str, folder: Path) -> None:
    """The folder runs with no download, and under icem-guard-lite."""
    path = locate_guard(source)
    written = Entry.of_file(path).fields().get("concepts")
    concepts = {name: entry.fields() for name, entry in written.fields().items()} if written else {}
    for name, fields in concepts.items():
        if "statement" in fields and "model" not in fields:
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
    named = dict.fromkeys(fields["model"].text() for fields in concepts.values() if "model" in fields)
    # Numbered, since two models may lie in folders of one name.
    places = {name: f"{EXPORTED_MODELS}/{at}-{Path(name).name}" for at, name in enumerate(named, 1)}
    for name, place in places.items():
        ICEM.load(model_folder(path.parent, name) or name, device="cpu").export(folder / place)
    write_with_models(
        path, folder, lambda fields: places[fields["model"].text()] if "model" in fields else None
    )


def write_with_models(
    source: Path, folder: Path, model_for: Callable[[Mapping[str, Entry]], str | None]
) -> None:
    """The same file as `folder`'s guard. `model_for` names a concept's new model, or leaves it with None."""
    document = Entry.of_file(source)
    entries = document.fields()["concepts"].fields().values()
    # Asked before any is changed, since two concepts may be one YAML node.
    for entry, model in [(entry, model_for(entry.fields())) for entry in entries]:
        if model:
            replaced = ("model", "examples", "counterexamples")
            kept = [pair for pair in entry.node.value if pair[0].value not in replaced]
            entry.node.value = [*kept, (_scalar("model"), _scalar(model))]
    if "name" not in document.fields():
        document.node.value.insert(0, (_scalar("name"), _scalar(default_name(source))))
    text = yaml.serialize(document.node, Dumper=yaml.BaseDumper, allow_unicode=True, width=110)
    with file_errors(f"write {folder / GUARD_FILE}"), replacing(folder / GUARD_FILE) as draft:
        draft.write_text(text, encoding="utf-8")


def _scalar(text: str) -> yaml.ScalarNode:
    return yaml.ScalarNode(yaml.resolver.BaseResolver.DEFAULT_SCALAR_TAG, text)
