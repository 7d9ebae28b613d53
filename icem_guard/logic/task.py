"""A task: the labels to choose between, and the concepts that decide."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import StringConstraints, ValidationInfo, field_validator, model_validator

from icem_guard.compute.resources import TASK_FILE, own_or_shipped, shipped_tasks
from icem_guard.errors import ICEMError
from icem_guard.logic.documents import Value, to_yaml
from icem_guard.logic.names import match_name, name_key, suggestion

TASK_VERSION = 1
RESERVED_INPUTS = ("rule", "concepts")

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Concept(Value):
    statement: Name
    when_false: Name | None = None
    supports: Name | None = None
    examples: tuple[Name, ...] = ()
    counterexamples: tuple[Name, ...] = ()
    # What a reply should do when the rule cites the concept as true.
    guidance: Name | None = None
    # A reply to the model's own decision takes the concept up whenever it is found, cited or not.
    always: bool = False

    @field_validator("examples", "counterexamples", mode="before")
    @classmethod
    def _list_texts(cls, texts: Any) -> Any:
        if isinstance(texts, str):
            return [texts] if texts else []
        return texts

    @model_validator(mode="after")
    def _check(self) -> Self:
        for text in self.examples:
            if text in self.counterexamples:
                raise ICEMError(f'"{text}" is both an example and a counterexample.')
        return self


class Task(Value):
    name: Name
    description: str | None = None
    input: Name = "text"
    speaker: Name | None = None
    # With none, a model only finds concepts.
    labels: tuple[Name, ...] = ()
    # The label for a text that is off-topic, or that no rule fits.
    none_of_these: Name | None = None
    concepts: dict[Name, Concept]

    @classmethod
    def load(cls, source: "str | PathLike[str] | Task") -> "Task":
        """Read a task file, the task of a model folder, or a shipped task by its name."""
        if isinstance(source, Task):
            return source
        path = Path(source)
        if isinstance(source, str) and source in shipped_tasks():
            path = own_or_shipped(source)
        if not path.exists():
            raise ICEMError(
                f"'{source}' is neither a task file nor a shipped task. "
                + suggestion(str(source), shipped_tasks())
            )
        return cls._from_file(path / TASK_FILE if path.is_dir() else path, TASK_VERSION)

    def to_yaml(self) -> str:
        # Fingerprints hash these bytes, so a field that a task does not use must leave no trace.
        fields = {"version": TASK_VERSION, "name": self.name, "description": self.description}
        fields |= {"input": self.input, **self.model_dump(mode="json", exclude_defaults=True)}
        return to_yaml({key: value for key, value in fields.items() if value is not None})

    def without_guidance(self) -> Self:
        """What directs a reply changes no decision, so editing it keeps a model's fingerprint."""
        unguided = {"guidance": None, "always": False}
        concepts = {name: one.model_copy(update=unguided) for name, one in self.concepts.items()}
        return self.model_copy(update={"concepts": concepts})

    def match_label(self, typed: str, where: str = "") -> str:
        return _match_label(typed, self.labels, where)

    def match_concept(self, typed: str, where: str = "") -> str:
        return match_name(typed, self.concepts, "concept", where)

    def supported_label(self, concept: str) -> str | None:
        """The label that a true `concept` points to, if the task says."""
        supports = self.concepts[concept].supports
        return None if supports is None else self.match_label(supports, f"in 'supports' of '{concept}'")

    def points_against(self, concept: str, value: bool, label: str) -> bool:
        supported = self.supported_label(concept)
        return supported is not None and (supported == label) != value

    @field_validator("none_of_these")
    @classmethod
    def _spell_label(cls, typed: str | None, info: ValidationInfo) -> str | None:
        if typed is None or "labels" not in info.data:
            return typed
        return _match_label(typed, info.data["labels"], "in 'none_of_these'")

    @field_validator("concepts", mode="before")
    @classmethod
    def _read_concepts(cls, concepts: Any) -> Any:
        if not isinstance(concepts, Mapping):
            return concepts
        return {name: read_concept(name, concept) for name, concept in concepts.items()}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.labels) == 1:
            raise ICEMError("A task needs at least two labels, or none if it only finds concepts.")
        if not self.concepts:
            raise ICEMError("A task needs at least one concept.")
        _require_distinct(self.labels, "labels")
        _require_distinct(self.concepts, "concepts")
        if self.input in RESERVED_INPUTS:
            raise ICEMError(f"'{self.input}' is a reserved key of the chain. Choose another 'input'.")
        for concept in self.concepts:
            if name_key(concept) in ("text", "label", name_key(self.input)):
                raise ICEMError(f"The concept '{concept}' has the name of a data column. Rename it.")
            self.supported_label(concept)
        return self


def statements_of(task: Task) -> list[str]:
    return [concept.statement for concept in task.concepts.values()]


def _match_label(typed: str, labels: tuple[str, ...], where: str) -> str:
    if not labels:
        raise ICEMError(f"Unknown label '{typed}' {where}".strip() + ". The task has no labels.")
    return match_name(typed, labels, "label", where)


def read_concept(name: str, concept: Any) -> Any:
    try:
        if isinstance(concept, str):
            return Concept(statement=concept)
        return Concept(**concept) if isinstance(concept, Mapping) else concept
    except ICEMError as error:
        raise ICEMError(f"{str(error).removesuffix('.')} in '{name}'.") from None


def _require_distinct(names: Iterable[str], kind: str) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if name_key(name) in seen:
            raise ICEMError(f"The {kind} '{seen[name_key(name)]}' and '{name}' are the same name.")
        seen[name_key(name)] = name
