"""The ONNX graphs with which a saved model runs alone."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from tokenizers import Tokenizer

from icem_guard.compute.caches import HASHES_FILE
from icem_guard.compute.hashes import first_changed
from icem_guard.errors import ICEMError
from icem_guard.logic.parts import Parts
from icem_guard.reading.encoders.sentence import exported_encoder


def can_export(parts: Parts) -> bool:
    network = parts.manifest.network
    return network is not None and not parts.manifest.annotator and network.encoder.kind == "sentence"


def write_export(parts: Parts, folder: Path) -> None:
    network = parts.manifest.network
    if network is None or not can_export(parts):
        raise ICEMError(
            "This model needs an LLM or an annotator for each prediction, so it cannot be exported. "
            "Train a supervised or generative one on a sentence encoder."
        )
    cached = exported_encoder(network.encoder, parts.group("adapter"), parts.group("int8"))
    shutil.copytree(cached, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(HASHES_FILE))


def check_export(folder: Path, hashes: Mapping[str, str] | None) -> None:
    """The first release saved no hashes. Damage to its graphs shows when they are opened or run."""
    damaged = _unreadable_tokenizer(folder) if hashes is None else first_changed(folder, hashes)
    if damaged:
        raise ICEMError(
            f"{damaged} is damaged or missing. Restore it from a copy, or delete {folder} and export again."
        )


def _unreadable_tokenizer(folder: Path) -> Path | None:
    path = folder / "tokenizer.json"
    try:
        Tokenizer.from_file(str(path))
    except Exception:  # The library raises nothing narrower.
        return path
    return None
