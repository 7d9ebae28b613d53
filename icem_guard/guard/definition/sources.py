"""Finds a guard's file, and loads each model that the file names once."""

from functools import cached_property
from os import PathLike
from pathlib import Path

from icem_guard.compute.devices import choose_device
from icem_guard.compute.installation import require_full
from icem_guard.compute.resources import MANIFEST_FILE, MODELS, shipped_models
from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.scorers import TrainedModel
from icem_guard.llms import LLMSource
from icem_guard.logic.documents import read_yaml
from icem_guard.logic.names import suggestion
from icem_guard.model import ICEM
from icem_guard.reading.annotators import Annotator, load_annotator
from icem_guard.reading.annotators.examples import load_comparer
from icem_guard.reading.consent import ConsentModel
from icem_guard.reading.encoders.base import Encoder

GUARD_FILE = "guard.yaml"
EXPORTED_MODELS = "exported"
EXPORTED_CONSENT = f"{EXPORTED_MODELS}/consent"


def shipped_guards() -> list[str]:
    return sorted(path.parent.name for path in MODELS.glob(f"*/{GUARD_FILE}"))


def _path_of(source: str | PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if source in shipped_guards() and not (path / GUARD_FILE).is_file():
        path = MODELS / source
    return path / GUARD_FILE if path.is_dir() else path


def names_guard(source: object) -> bool:
    """A YAML file with `rules` is a guard, and any other is a task."""
    if not isinstance(source, str | PathLike) or source in shipped_models():
        return False
    path = _path_of(source)
    return path.is_file() and (path.name == GUARD_FILE or "rules" in read_yaml(path))


def locate_guard(source: str | PathLike[str]) -> Path:
    if not isinstance(source, str | PathLike):
        raise ICEMError(f"A guard is named by a string or a path, not {type(source).__name__}.")
    path = _path_of(source)
    if not path.is_file():
        raise ICEMError(
            f"'{source}' is not a guard's file, a folder with a {GUARD_FILE}, or a shipped guard. "
            + suggestion(str(source), shipped_guards())
        )
    return path


def default_name(path: Path) -> str:
    return path.resolve().parent.name if path.name == GUARD_FILE else path.stem


def model_folder(beside: Path, name: str) -> Path | None:
    """A folder is named from the guard's file, so that the working folder makes no difference."""
    folder = beside / Path(name).expanduser()
    if name in shipped_models() and not (folder / MANIFEST_FILE).is_file():
        return MODELS / name
    return folder if folder.is_dir() else None


class Readers:
    def __init__(self, folder: Path, annotator: "LLMSource | None", device: str | None) -> None:
        self._folder, self._annotator, self._device = folder, annotator, device
        self._models: dict[str, TrainedModel] = {}
        self.identities: list[str] = []
        self.folders: list[Path] = []

    def prefer(self, annotator: str) -> None:
        """The file's own annotator reads, unless the caller has named one."""
        beside = self._folder / Path(annotator).expanduser()
        self._annotator = self._annotator or (str(beside) if beside.exists() else annotator)

    @cached_property
    def annotator(self) -> Annotator:
        require_full(
            "A statement that is not distilled",
            "run `icem-guard train GUARD --unlabelled CONVERSATIONS.jsonl --out DIR`, and load DIR here",
        )
        loaded = load_annotator(self._annotator, self._device)
        self.identities.append(loaded.identity)
        return loaded

    @cached_property
    def comparer(self) -> Encoder:
        """It says how like a statement's examples a text is."""
        return load_comparer(choose_device(self._device))

    @cached_property
    def consent(self) -> ConsentModel:
        export = self._folder / EXPORTED_CONSENT
        model = ConsentModel(export if export.is_dir() else None)
        self.identities.append(model.identity)
        return model

    def model(self, name: str) -> TrainedModel:
        if name not in self._models:
            folder = model_folder(self._folder, name)
            model = ICEM.load(folder or name, device=self._device)
            self.folders += [folder] if folder else []
            self._models[name] = TrainedModel(model)
            self.identities.append(model.fingerprint)
        return self._models[name]
