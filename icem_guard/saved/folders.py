"""Saved models: a folder of JSON, YAML and safetensors."""

import json
import logging
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load as load_arrays
from safetensors.numpy import save as save_arrays

from icem_guard.compute.files import replacing
from icem_guard.compute.hashes import folder_hashes
from icem_guard.compute.resources import MANIFEST_FILE, POLICY_FILE, TASK_FILE
from icem_guard.errors import ICEMError, first_line, first_problem
from icem_guard.logic.parts import NEWEST_VERSION, Manifest, Parts, grouped, weights_digest
from icem_guard.logic.policy import Policy
from icem_guard.logic.task import Task
from icem_guard.nn.heads import HEADS
from icem_guard.saved.export import check_export, write_export
from icem_guard.saved.local_models import find_local_models, note_local_models

logger = logging.getLogger(__name__)

WEIGHTS_FILE = "weights.safetensors"
EXPORT_FOLDER = "onnx"
_OUR_FILES = {MANIFEST_FILE, TASK_FILE, POLICY_FILE, WEIGHTS_FILE, EXPORT_FOLDER}


class Saved(NamedTuple):
    parts: Parts
    policy: Path | None
    export: Path | None


def read_model(folder: Path) -> Saved:
    if not (folder / MANIFEST_FILE).is_file():
        raise ICEMError(f"{folder} is not a saved model: it has no {MANIFEST_FILE}.")
    policy, export = folder / POLICY_FILE, folder.resolve() / EXPORT_FOLDER
    try:
        parts, graph_hashes = _read_parts(folder)
        parts = find_local_models(parts, folder)
        if export.exists():
            check_export(export, graph_hashes)
    except OSError as error:
        raise _damaged(folder, f"{Path(error.filename or folder).name}: {error.strerror}") from None
    return Saved(parts, policy if policy.exists() else None, export if export.exists() else None)


def export_in(folder: Path, parts: Parts) -> Path | None:
    """The graphs of the model in `folder`, if they are whole and were made from this encoder."""
    if not (folder / EXPORT_FOLDER).exists():
        return None
    try:
        saved = read_model(folder)
    except ICEMError:
        return None
    return saved.export if _graph_sources(saved.parts) == _graph_sources(parts) else None


def _graph_sources(parts: Parts) -> object:
    network = parts.manifest.network
    tuning = grouped(adapter=parts.group("adapter"), int8=parts.group("int8"))
    return network and (network.encoder.model_dump(), weights_digest(tuning))


def _read_parts(folder: Path) -> tuple[Parts, dict[str, str] | None]:
    try:
        fields = json.loads((folder / MANIFEST_FILE).read_bytes())
        version, checks = fields["format_version"], fields.pop("checks", None)
        if version > NEWEST_VERSION:
            raise ICEMError(
                f"{folder} has format version {version}, and this release reads up to {NEWEST_VERSION}. "
                "Upgrade icem-guard."
            )
        manifest = Manifest.model_validate(fields)
    except ValidationError as error:
        raise _damaged(folder, f"{MANIFEST_FILE}: {first_problem(error)}") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _damaged(folder, f"{MANIFEST_FILE} is not a model's manifest") from None
    if manifest.network and manifest.network.head not in HEADS:
        raise _damaged(folder, f"{MANIFEST_FILE} names the unknown head '{manifest.network.head}'")
    try:
        weights = load_arrays((folder / WEIGHTS_FILE).read_bytes())
    except SafetensorError as error:
        raise _damaged(folder, f"{WEIGHTS_FILE}: {first_line(error)}") from None
    if not (folder / TASK_FILE).is_file():
        raise _damaged(folder, f"{TASK_FILE} is missing")
    parts = Parts(Task.load(folder / TASK_FILE), manifest, weights)
    for name, expected in _checks(parts).items():
        if not isinstance(checks, dict) or checks.get(name) != expected:
            raise _damaged(folder, f"its {name} are not the ones that were saved")
    if any(np.isnan(array).any() for array in weights.values()):
        raise _damaged(folder, f"{WEIGHTS_FILE} holds values that are not numbers")
    if not len(manifest.concepts.scale) == len(manifest.concepts.shift) == len(parts.task.concepts):
        raise _damaged(folder, f"{MANIFEST_FILE} does not fit {TASK_FILE}")
    if not isinstance(graph_hashes := checks.get("graphs"), dict | None):
        raise _damaged(folder, f"{MANIFEST_FILE} is not a model's manifest")
    return parts, graph_hashes


def _checks(parts: Parts) -> dict[str, object]:
    # The weights know concepts and labels by position, so a reordered task would silently swap them.
    return {
        "weights": weights_digest(parts.weights),
        "concepts": list(parts.task.concepts),
        "labels": list(parts.task.labels),
    }


def _damaged(folder: Path, cause: str) -> ICEMError:
    return ICEMError(f"The model in {folder} is damaged: {cause}. Restore it from a copy, or train it again.")


def check_model_destination(folder: Path) -> None:
    target = folder.resolve()
    occupied = target.exists() and (target.is_file() or any(target.iterdir()))
    if occupied and not (target / MANIFEST_FILE).is_file():
        raise ICEMError(
            f"{folder} exists and is not a saved model, so it will not be replaced. Choose another folder."
        )
    parent = next(path for path in target.parents if path.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise ICEMError(f"Cannot save to {folder}: {parent} is not a folder that you can write to.")


def write_model(
    parts: Parts, policy: Policy, folder: Path, *, export: bool = False, loaded_from: Path | None = None
) -> None:
    """A failure leaves the earlier model whole. Graphs that are there stay, as long as they fit."""
    check_model_destination(folder)
    target = folder.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as draft:
            if target.exists():
                # A card or notes that the owner keeps beside the model stay.
                ours = {str(target): _OUR_FILES}
                shutil.copytree(target, draft, symlinks=True, ignore=lambda at, _: ours.get(str(at), ()))
            draft.mkdir(exist_ok=True)
            earlier = loaded_from if export else target
            if graphs := earlier and export_in(earlier, parts):
                shutil.copytree(graphs, draft / EXPORT_FOLDER, ignore=shutil.ignore_patterns(".*"))
            elif export:
                write_export(parts, draft / EXPORT_FOLDER)
            elif (target / EXPORT_FOLDER).exists():
                logger.warning("The export in %s does not fit this model, so it is removed.", folder)
            _fill(draft, parts, policy, target)
    except OSError as error:
        raise ICEMError(f"Cannot save to {folder}: {error.strerror or error}. Nothing was changed.") from None


def _fill(folder: Path, parts: Parts, policy: Policy, destination: Path) -> None:
    manifest = {**parts.manifest.model_dump(mode="json"), "checks": _checks(parts)}
    note_local_models(parts.manifest, manifest, destination)
    if (folder / EXPORT_FOLDER).exists():
        manifest["checks"]["graphs"] = folder_hashes(folder / EXPORT_FOLDER)
    (folder / MANIFEST_FILE).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
    (folder / TASK_FILE).write_text(parts.task.to_yaml(), encoding="utf-8")
    # safetensors writes an array's memory as it lies, which would scramble a transposed one.
    arrays = {name: np.ascontiguousarray(array) for name, array in parts.weights.items()}
    (folder / WEIGHTS_FILE).write_bytes(save_arrays(arrays))
    if policy != Policy():
        (folder / POLICY_FILE).write_text(policy.to_yaml(), encoding="utf-8")
