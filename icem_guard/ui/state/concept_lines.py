"""Concepts as a person types them: one a line."""

import re
from collections.abc import Sequence

from icem_guard.errors import ICEMError
from icem_guard.logic.names import name_key
from icem_guard.logic.task import Concept

MAX_CONCEPTS = 40
_MAX_LINE_CHARACTERS = 400
_LINE = re.compile(r"(?P<name>[^:]*):(?P<statement>.*?)(?:=>(?P<supports>.*))?")


def read_concepts(typed: str) -> dict[str, Concept]:
    """One concept a line, as `name: statement`, and `=> label` after it if it points to one."""
    concepts: dict[str, Concept] = {}
    for number, line in enumerate(typed.splitlines(), 1):
        if not line.strip():
            continue
        if len(line) > _MAX_LINE_CHARACTERS:
            raise ICEMError(f"Line {number} is longer than {_MAX_LINE_CHARACTERS} characters. Shorten it.")
        found = _LINE.fullmatch(line)
        if not (found and found["name"].strip() and found["statement"].strip()):
            raise ICEMError(f"Line {number} needs a name, a colon, and a sentence that a text can bear out.")
        name = found["name"].strip()
        if name_key(name) in map(name_key, concepts):
            raise ICEMError(f"Line {number} names '{name}' a second time.")
        concepts[name] = Concept(
            statement=found["statement"], supports=(found["supports"] or "").strip() or None
        )
        if len(concepts) > MAX_CONCEPTS:
            raise ICEMError(f"The page trains on at most {MAX_CONCEPTS} concepts.")
    if not concepts:
        raise ICEMError("Write at least one concept, or have some proposed.")
    return concepts


def concept_line(name: str, concept: Concept) -> str:
    line = f"{name}: {' '.join(concept.statement.split())}"
    return f"{line} => {concept.supports}" if concept.supports else line


def with_lines(typed: str, lines: Sequence[str]) -> str:
    """Adds the lines whose concepts are not there yet, and leaves what was typed alone."""
    present = {name_key(line.partition(":")[0]) for line in typed.splitlines()}
    fresh = [line for line in lines if name_key(line.partition(":")[0]) not in present]
    return "\n".join([typed.rstrip(), *fresh] if typed.strip() else fresh)
