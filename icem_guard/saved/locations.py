"""Finds the folder that a model's name stands for."""

import logging
import os
from pathlib import Path

from icem_guard.compute.hub import download, split_revision
from icem_guard.compute.resources import MANIFEST_FILE, own_or_shipped, shipped_models, shipped_tasks
from icem_guard.errors import ICEMError
from icem_guard.logic.names import suggestion
from icem_guard.saved.folders import EXPORT_FOLDER, WEIGHTS_FILE

logger = logging.getLogger(__name__)


def locate(source: str | os.PathLike[str], revision: str | None = None) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise ICEMError(f"A model is named by a string or a path, not {type(source).__name__}.")
    path = own_or_shipped(str(source)) if source in shipped_models() else Path(source).expanduser()
    if path.exists():
        if revision is not None:
            raise ICEMError(f"'{source}' is on disk. Only a Hugging Face repository has revisions.")
        return path
    if source in shipped_tasks():
        raise ICEMError(
            f"'{source}' is a shipped task with no weights. Train it: icem-guard train {source} …"
        )
    if isinstance(source, str) and _names_repository(source):
        return _downloaded(*split_revision(source, revision))
    raise ICEMError(
        f"'{source}' is not a folder, a shipped model or a Hugging Face repository. "
        + suggestion(str(source), shipped_models())
    )


def _names_repository(source: str) -> bool:
    path = Path(source.partition("@")[0])
    return len(path.parts) == 2 and source[0].isalnum() and ("@" in source or not path.parent.is_dir())


def _downloaded(name: str, revision: str | None) -> Path:
    # The graphs come second, because many repositories that are no saved model have gigabytes in onnx/.
    folder = download(name, revision, {"allow_patterns": [MANIFEST_FILE, WEIGHTS_FILE, "*.yaml", "*.txt"]})
    if not (folder / MANIFEST_FILE).is_file():
        raise ICEMError(f"'{name}' is not a saved model: it has no {MANIFEST_FILE}.")
    try:
        return download(name, folder.name, {"allow_patterns": [f"{EXPORT_FOLDER}/*"]})
    except ICEMError as error:
        if (folder / EXPORT_FOLDER).exists():
            raise
        logger.warning("%s is used without its %s/ folder. %s", name, EXPORT_FOLDER, error)
        return folder
