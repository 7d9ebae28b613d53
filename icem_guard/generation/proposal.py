"""Asks an LLM for a first draft of a task's concepts."""

import logging
import re
import textwrap
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from pydantic import BaseModel, ValidationError

from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.llms import DEFAULT_LLM, LLMSource, load_llm
from icem_guard.llms.base import ReplyError, Request
from icem_guard.llms.templates import load_prompt
from icem_guard.logic.missing_concepts import Gap
from icem_guard.logic.names import name_key
from icem_guard.logic.task import Concept, Task
from icem_guard.logic.wording import spoken

logger = logging.getLogger(__name__)

_ATTEMPTS = 3
_SAMPLES_SHOWN = 4
_SAMPLE_CHARACTERS = 300
_TOKENS_PER_CONCEPT = 48
# A statement with only these words beside a label's says nothing that the label does not.
_FILLER_WORDS = """
    a an the is was are were be been has have it this that of as to in about very not text review message
    comment post ticket email label labelled labeled sentiment overall experience writer customer user
"""
_FILLER = frozenset(_FILLER_WORDS.split())


class _Idea(BaseModel):
    name: str
    statement: str


class _Ideas(BaseModel):
    concepts: list[_Idea]


def propose_task(
    description: str,
    labels: Sequence[str],
    samples: Mapping[str, Sequence[str]] | None = None,
    *,
    name: str = "task",
    per_label: int = 3,
    llm: "LLMSource | None" = None,
    device: str | None = None,
    progress: Progress | None = None,
) -> Task:
    """A task for a person to edit. `samples` gives some texts of each label."""
    if not description.strip():
        raise ICEMError("Describe the task in a sentence, so that the LLM knows what to propose.")
    # The labels are checked before minutes are spent on an LLM.
    labels = Task(name=name, labels=tuple(labels), concepts={"draft": Concept(statement=description)}).labels
    if not labels:
        raise ICEMError("Concepts are proposed for labels, so name at least two.")
    shown = {label: _shown("samples", (samples or {}).get(label, [])) for label in labels}
    concepts = _proposed(description, labels, shown, {}, per_label, llm, device, progress)
    return Task(name=name, description=description, labels=labels, concepts=concepts)


def propose_missing(
    task: Task,
    gaps: Sequence[Gap],
    description: str | None = None,
    *,
    per_label: int = 3,
    llm: "LLMSource | None" = None,
    device: str | None = None,
) -> dict[str, Concept]:
    """Concepts that may tell apart texts which the task's own cannot."""
    shown = {}
    for label in task.labels:
        if own := [gap.examples for gap in gaps if label in gap.examples]:
            others = [texts for examples in own for other, texts in examples.items() if other != label]
            alike = _in_turn([examples[label] for examples in own])
            shown[label] = _shown("contrast", _in_turn(others)) + _shown("missed", alike)
    shown.pop(task.none_of_these or "", None)
    described = description or task.description or f"Choose the label of a {spoken(task.input)}."
    return _proposed(described, task.labels, shown, task.concepts, per_label, llm, device)


def _proposed(
    description: str,
    labels: Sequence[str],
    shown: Mapping[str, str],
    known: Mapping[str, Concept],
    per_label: int,
    llm: "LLMSource | None",
    device: str | None,
    progress: Progress | None = None,
) -> dict[str, Concept]:
    """For each label in `shown`, which has the texts that the LLM reads for it."""
    loaded = load_llm(DEFAULT_LLM if llm is None else llm, device)
    concepts: dict[str, Concept] = {}

    def room(label: str) -> int:
        return per_label - sum(concept.supports == label for concept in concepts.values())

    def report(*_: object) -> None:
        if progress:
            progress("The LLM is writing", 0, 0)

    for attempt in range(_ATTEMPTS):
        report()
        wanting = [label for label in shown if room(label)]
        requests = [
            _request(description, labels, label, shown[label], per_label, attempt) for label in wanting
        ]
        for label, reply in zip(wanting, loaded.generate(requests, report), strict=True):
            for idea in _ideas(reply):
                key = name_key(re.sub(r"\W+", " ", idea.name))
                if room(label) and _is_new(key, idea.statement, {**known, **concepts}, labels):
                    concepts[key] = Concept(statement=idea.statement, supports=label)
    if not concepts:
        raise ICEMError(
            f"{loaded.name} proposed no usable concept. Try a larger LLM, or write the task by hand."
        )
    for label in filter(room, shown):
        logger.warning("Only %d distinct concepts were proposed for '%s'.", per_label - room(label), label)
    return concepts


def _in_turn(groups: Sequence[Sequence[str]]) -> list[str]:
    return [text for row in zip_longest(*groups) for text in row if text]


def _shown(phrase: str, texts: Sequence[str]) -> str:
    phrases = load_prompt("propose").phrases
    openings = [textwrap.shorten(text, _SAMPLE_CHARACTERS) for text in texts[:_SAMPLES_SHOWN]]
    lines = "\n".join(phrases["sample"].format(text=opening) for opening in openings)
    return phrases[phrase].format(texts=lines) if lines else ""


def restates_label(statement: str, labels: Sequence[str]) -> bool:
    return any(_words(statement) - _FILLER <= _words(label) for label in labels)


def _request(
    description: str, labels: Sequence[str], label: str, samples: str, count: int, attempt: int
) -> Request:
    messages = load_prompt("propose").messages(
        description=description,
        labels=", ".join(labels),
        samples=samples,
        count=str(count),
        label=label,
    )
    concepts = {"type": "array", "items": _Idea.model_json_schema(), "minItems": count, "maxItems": count}
    schema: dict[str, Any] = {
        "title": "Concepts",
        "type": "object",
        "properties": {"concepts": concepts},
        "required": ["concepts"],
    }
    return Request(messages, schema, _TOKENS_PER_CONCEPT * count + 16, attempt)


def _ideas(reply: str | ICEMError) -> list[_Idea]:
    if isinstance(reply, ReplyError):
        return []
    if isinstance(reply, ICEMError):
        raise reply
    try:
        return _Ideas.model_validate_json(reply).concepts
    except ValidationError:
        return []


def _is_new(name: str, statement: str, concepts: Mapping[str, Concept], labels: Sequence[str]) -> bool:
    taken = {"", "text", "label", *map(name_key, [*concepts, *labels])}
    if name in taken or len(statement.split()) < 3 or restates_label(statement, labels):
        return False
    words = sorted(_words(statement) - _FILLER)
    others = (sorted(_words(concept.statement) - _FILLER) for concept in concepts.values())
    return all(SequenceMatcher(None, words, other).ratio() < 0.8 for other in others)


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", text.casefold()))
