"""Finds the folder that a model's name stands for."""

import os
from pathlib import Path

from icem_guard.compute.hub import fetch
from icem_guard.compute.resources import MODELS, shipped_models, shipped_tasks
from icem_guard.errors import ICEMError
from icem_guard.logic.names import suggestion


def locate(source: str | os.PathLike[str]) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise ICEMError(f"A model is named by a string or a path, not {type(source).__name__}.")
    if isinstance(source, str) and source in shipped_models():
        return MODELS / source
    path = Path(source).expanduser()
    if path.exists():
        return path
    if source in shipped_tasks():
        raise ICEMError(
            f"'{source}' is a shipped task with no weights. Train it: icem-guard train {source} …"
        )
    if isinstance(source, str) and len(path.parts) == 2 and source[0].isalnum() and not path.parent.is_dir():
        return fetch(source).folder
    raise ICEMError(
        f"'{source}' is not a folder, a shipped model or a Hugging Face repository. "
        + suggestion(str(source), shipped_models())
    )
