"""Finds a pretrained model on disk, and downloads it only if it is not there."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icem_guard.errors import ICEMError, first_line

logger = logging.getLogger(__name__)

# Neither pickles nor code: loading a model must not be able to run anything.
_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja", "*.yaml"],
    "ignore_patterns": ["onnx/*", "openvino/*", "coreml/*", "runs/*", "original/*"],
}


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
    if Path(name).is_dir():
        return Pretrained(str(Path(name).resolve()), None, Path(name).resolve())
    from huggingface_hub import snapshot_download

    def snapshot(offline: bool) -> Pretrained:
        folder = snapshot_download(name, revision=revision, local_files_only=offline, **_FILES)
        return Pretrained(name, Path(folder).name, Path(folder))

    try:
        cached = snapshot(offline=True)
        if any(cached.folder.glob("*.safetensors")):
            return cached
    except ValueError:
        raise ICEMError(f"'{name}' is neither a folder nor the id of a Hugging Face model.") from None
    except OSError:
        pass
    logger.warning("Downloading %s from Hugging Face. Later runs use the copy on disk.", name)
    try:
        return snapshot(offline=False)
    except Exception as error:  # The hub's client raises from several unrelated hierarchies.
        raise ICEMError(
            f"Cannot download '{name}' from Hugging Face. Check the name and the connection, "
            f"or give a local folder. ({first_line(error)})"
        ) from None


@contextmanager
def loading(model: Pretrained, role: str) -> Iterator[None]:
    """Loads without transformers' progress bars, and turns whatever goes wrong into one message."""
    from transformers.utils import logging as transformers_logging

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
