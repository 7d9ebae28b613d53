"""Finds a pretrained model on disk, and downloads it only if it is not there."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from icem_guard.errors import ICEMError, first_line

logger = logging.getLogger(__name__)

# Neither pickles nor code: loading a model must not be able to run anything.
_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja", "*.yaml"],
    "ignore_patterns": ["onnx/*", "openvino/*", "coreml/*", "runs/*", "original/*"],
}
_no_bar: Any = partial(tqdm, disable=True)


@dataclass(frozen=True)
class Pretrained:
    id: str
    revision: str | None
    folder: Path

    @property
    def identity(self) -> str:
        """Changes whenever the weights do, so caches can be keyed by it."""
        if self.revision:
            return f"{self.id}@{self.revision}"
        return f"{self.id}@{[file.stat().st_mtime_ns for file in sorted(self.folder.glob('*.safetensors'))]}"


def fetch(name: str, revision: str | None = None) -> Pretrained:
    """From a folder, a repository's id, or `id@revision`."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises for an unknown user)
    if path.is_dir():
        return Pretrained(str(path.resolve()), None, path.resolve())
    if path.is_absolute() or name.startswith("."):
        raise ICEMError(f"There is no folder {name}.")
    name, revision = split_revision(name, revision)
    folder = download(name, revision, _FILES)
    return Pretrained(name, folder.name, folder)


def split_revision(source: str, revision: str | None) -> tuple[str, str | None]:
    name, at, named = source.partition("@")
    if revision == "" or (at and not named):
        raise ICEMError(f"The revision of '{name}' is empty. Name a branch, a tag or a commit.")
    if at and revision not in (None, named):
        raise ICEMError(f"'{source}' names one revision and revision='{revision}' another. Give only one.")
    return name, named or revision


def download(name: str, revision: str | None, files: Mapping[str, Any]) -> Path:
    """The copy on disk is used, unless a branch or tag is named. Those move, so the Hub is asked again."""
    from huggingface_hub import snapshot_download

    def snapshot(offline: bool) -> Path:
        return Path(snapshot_download(name, revision=revision, local_files_only=offline, **files))

    cached, shown = None, f"{name}@{revision}" if revision else name
    try:
        cached = snapshot(offline=True)
    except OSError:
        pass
    except ValueError:
        raise ICEMError(f"'{name}' is neither a folder nor the id of a Hugging Face model.") from None
    if cached is not None and not any(cached.rglob("*.safetensors")):
        cached = None
    if cached is not None and (revision is None or re.fullmatch("[0-9a-f]{40}", revision)):
        return cached
    try:
        if cached is None:
            planned = snapshot_download(name, revision=revision, dry_run=True, tqdm_class=_no_bar, **files)
            size = tqdm.format_sizeof(sum(file.file_size for file in planned if file.will_download), "B")
            logger.warning(
                "Downloading %s (%s) from Hugging Face. Later runs use the copy on disk.", shown, size
            )
        return snapshot(offline=False)
    except Exception as error:  # The hub's client raises from several unrelated hierarchies.
        raise ICEMError(
            f"Cannot download '{shown}' from Hugging Face. Check the name and the connection, "
            f"or give a local folder. ({first_line(error)})"
        ) from None


def require_safetensors(model: Pretrained) -> None:
    if not any(model.folder.rglob("*.safetensors")):
        raise ICEMError(
            f"'{model.id}' has no safetensors weights, and pickled ones (.bin, .pt) are never loaded, "
            "because they can run code. If you trust it, load it with its own library, save it to a folder "
            "with save_pretrained, and name that folder."
        )


@contextmanager
def loading(model: Pretrained, role: str) -> Iterator[None]:
    """Loads without transformers' progress bars, and turns whatever goes wrong into one message."""
    from transformers.utils import logging as transformers_logging

    require_safetensors(model)
    had_bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.disable_progress_bar()
    try:
        yield
    except ICEMError:
        raise
    except Exception as error:
        raise ICEMError(f"Cannot load '{model.id}' as {role}: {first_line(error)}") from error
    finally:
        if had_bars:
            transformers_logging.enable_progress_bar()
