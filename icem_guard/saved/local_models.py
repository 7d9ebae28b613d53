"""An encoder or annotator that lies in a local folder, and has to be found again after a move."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, TypeVar

from icem_guard.compute.caches import digest
from icem_guard.compute.hashes import folder_hashes
from icem_guard.compute.resources import MANIFEST_FILE
from icem_guard.errors import ICEMError
from icem_guard.logic.parts import LocalCopy, Manifest, Parts, PretrainedSpec

logger = logging.getLogger(__name__)

Spec = TypeVar("Spec", bound=PretrainedSpec)


def note_local_models(manifest: Manifest, fields: dict[str, Any], folder: Path) -> None:
    """Adds to a manifest's `fields` the way to each of them from the model's `folder`."""
    if (annotator := manifest.annotator) and _is_local(annotator):
        fields["annotator"]["local"] = {"path": _way(folder, annotator.source)}
    if manifest.network and _is_local(encoder := manifest.network.encoder):
        weights = (encoder.local and encoder.local.weights) or _weights_hash(Path(encoder.source))
        fields["network"]["encoder"]["local"] = {"path": _way(folder, encoder.source), "weights": weights}


def find_local_models(parts: Parts, folder: Path) -> Parts:
    """With each one's present path. One that is lost is no error yet, since an export needs none."""
    if annotator := parts.manifest.annotator:
        parts = parts.updated(annotator=_found(annotator, folder))
    if network := parts.manifest.network:
        parts = parts.updated(network=network.model_copy(update={"encoder": _found(network.encoder, folder)}))
    return parts


def with_encoder_at(parts: Parts, path: str | PathLike[str]) -> Parts:
    network = parts.manifest.network
    if network is None or not _is_local(network.encoder):
        raise ICEMError("This model was not trained on an encoder in a local folder, so leave out encoder=.")
    encoder = _placed(network.encoder, Path(path).expanduser())
    return parts.updated(network=network.model_copy(update={"encoder": encoder}))


def check_local_encoder(parts: Parts) -> None:
    if parts.manifest.network is None or not _is_local(encoder := parts.manifest.network.encoder):
        return
    if not Path(encoder.source).is_dir():
        problem = f"This model's encoder is a local folder, and it is not at {encoder.source}."
    elif not _holds(encoder, Path(encoder.source)):
        problem = f"{encoder.source} does not hold the encoder that this model was trained on."
    else:
        return
    raise ICEMError(
        f"{problem} Point at it with ICEM.load(model, encoder=FOLDER), or set "
        f'"local": {{"path": "FOLDER"}} for "encoder" in {MANIFEST_FILE}. '
        "A model written by `icem-guard export` needs no encoder."
    )


def _is_local(spec: PretrainedSpec) -> bool:
    # The model may have been saved on another operating system.
    return PurePosixPath(spec.id).is_absolute() or PureWindowsPath(spec.id).is_absolute()


def _way(folder: Path, path: str) -> str:
    with suppress(ValueError):  # On Windows no relative path leads to another drive.
        return Path(os.path.relpath(path, folder)).as_posix()
    return path


def _weights_hash(folder: Path) -> str | None:
    hashes = folder_hashes(folder, "*.safetensors")
    return digest(sorted(hashes.values())) if hashes else None


def _holds(spec: PretrainedSpec, path: Path) -> bool:
    expected = spec.local and spec.local.weights
    return path.exists() and (not expected or _weights_hash(path) == expected)


def _placed(spec: Spec, path: Path) -> Spec:
    local = LocalCopy(path=str(path.resolve()), weights=spec.local.weights if spec.local else None)
    return spec.model_copy(update={"local": local})


def _found(spec: Spec, folder: Path) -> Spec:
    if not _is_local(spec):
        return spec
    known = [folder / Path(spec.source).expanduser(), Path(spec.id)]
    present = [path for path in known if path.exists()]
    if not present and spec.local is None and (guess := next(_moved_along(spec, folder), None)):
        logger.warning("%s is gone, so %s is used in its place.", spec.id, guess)
        return _placed(spec, guess)
    if len({path.resolve() for path in present}) > 1:
        present = [path for path in present if _holds(spec, path)] or present
    return _placed(spec, (present or known)[0])


def _moved_along(spec: PretrainedSpec, folder: Path) -> Iterator[Path]:
    """The first release saved only the whole path. After a move, its end is below a folder near the model."""
    steps = PureWindowsPath(spec.id).parts[1:]
    for start in range(len(steps)):
        for near in list(folder.resolve().parents)[:3]:
            path = near.joinpath(*steps[start:])
            if path.is_file() or (path / "config.json").is_file() or (path / "modules.json").is_file():
                yield path
