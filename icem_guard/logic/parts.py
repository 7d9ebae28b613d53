"""The parts of a model, as training makes them and a saved folder holds them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from icem_guard.logic.calibration import Scaling
from icem_guard.logic.rules import SpelledRule
from icem_guard.logic.task import Task

NEWEST_VERSION = 4

Regime: TypeAlias = Literal["supervised", "generative", "self-supervised"]
Weights: TypeAlias = Mapping[str, NDArray[Any]]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class LocalCopy(Part):
    path: str
    weights: str | None = None  # their hash


class PretrainedSpec(Part):
    # Where a local model is now. `id` stays as it was in training, so that a move keeps the fingerprint.
    local: LocalCopy | None = Field(default=None, exclude=True)

    # Declared by each kind, because the fingerprint depends on the order of the fields.
    if TYPE_CHECKING:
        id: str

    @property
    def source(self) -> str:
        """What to load it from."""
        return self.local.path if self.local else self.id


class EncoderSpec(PretrainedSpec):
    kind: Literal["sentence", "prompteol"]
    id: str
    revision: str | None
    window: int
    # Kept with the model, since its weights fit these exact words around the text.
    prefix: str = ""
    suffix: str = ""
    # Whether each clause is a window too. An LLM's one vector for a sentence keeps little but its tone.
    by_clause: bool = False
    # Whether sentences share a window, as many as fit. Each is then read in its context, and may be diluted.
    in_context: bool = False


class AnnotatorSpec(PretrainedSpec):
    id: str
    revision: str | None = None


class Network(Part):
    head: str
    encoder: EncoderSpec
    labels: Scaling
    # Weights of the label's log-odds, the rule's precision as log-odds, being contested, and a constant.
    confidence: tuple[float, float, float, float] = (1.0, 0.0, 0.0, 0.0)


class Manifest(Part):
    # It says how the weights are to be read, so a model keeps the one that it was trained under.
    format_version: int = 2
    # A model made from a task and a policy has no regime and no network.
    regime: Regime | None = None
    network: Network | None = None
    # Present where the annotator supplies the concepts at prediction time.
    annotator: AnnotatorSpec | None = None
    concepts: Scaling
    # In order. In a list, the first that holds decides. In version 1, the most trusted is first.
    book: list[SpelledRule] = []
    # Validation texts by their concepts ("0110") and label. Any rule's coverage and precision follow.
    tally: dict[str, list[int]] = {}
    # Each digit of the tally says how many of these its concept's score is above.
    grades: list[float] = [0.5]
    # After corrections with no validation rows. Then it still guides confidence, but is never shown.
    tally_is_inherited: bool = False
    scores: dict[str, float] = {}
    # The 95% interval of each score that has one.
    intervals: dict[str, tuple[float, float]] = {}
    # Why there are no scores, as a sentence.
    unscored: str | None = None
    english_only: bool = False
    # Concepts of general praise or complaint, which say nothing of the task's own subject.
    general: list[str] = []


@dataclass(frozen=True)
class Parts:
    task: Task
    manifest: Manifest
    weights: Weights

    @cached_property
    def digest(self) -> str:
        manifest = self.manifest.model_dump_json(exclude_defaults=True, exclude={"format_version"})
        # Version 1 fingerprints, which audit logs hold, were made with no mention of a version.
        version = "" if self.manifest.format_version == 1 else str(self.manifest.format_version)
        described = self.task.without_guidance().to_yaml() + manifest + version
        return hashlib.sha256((described + weights_digest(self.weights)).encode()).hexdigest()

    def updated(self, **fields: object) -> "Parts":
        """With these fields of the manifest replaced."""
        return Parts(self.task, self.manifest.model_copy(update=fields), self.weights)

    def with_weights(self, weights: Weights) -> "Parts":
        return Parts(self.task, self.manifest, {**self.weights, **weights})

    def group(self, name: str) -> Weights:
        """The weights of one network, such as adapter, attention, head or topic."""
        return self._groups.get(name, {})

    @cached_property
    def _groups(self) -> dict[str, dict[str, NDArray[Any]]]:
        groups: dict[str, dict[str, NDArray[Any]]] = {}
        for key, array in self.weights.items():
            name, _, inner = key.partition(".")
            groups.setdefault(name, {})[inner] = array
        return groups


def grouped(**groups: Weights) -> Weights:
    """Names each array after its group, as `Parts.group` expects."""
    return {f"{group}.{name}": array for group, arrays in groups.items() for name, array in arrays.items()}


def weights_digest(weights: Weights) -> str:
    hashed = hashlib.sha256()
    for name in sorted(weights):
        hashed.update(name.encode() + weights[name].tobytes())
    return hashed.hexdigest()


def text_marks(texts: list[str]) -> NDArray[np.uint32]:
    """Short hashes, enough to notice later that a text was trained on, too short to recover it."""
    keys = (" ".join(text.casefold().split()).encode() for text in texts)
    return np.array([int.from_bytes(hashlib.sha256(key).digest()[:4]) for key in keys], dtype=np.uint32)
