"""The words of prompts/guard.yaml, and the notes that a guard writes with them."""

import re

from icem_guard.llms.templates import load_prompt
from icem_guard.logic.results import Prediction
from icem_guard.logic.task import Task
from icem_guard.logic.wording import rule_in_words

_WORDS_THAT_GIVE_A_NOTE_AWAY = 5
_SHORTEST_PRIVATE_INSTRUCTION = 4


def phrase(name: str, **slots: object) -> str:
    return load_prompt("guard").phrases[name].format(**slots).strip()


def finding(task: Task, prediction: Prediction) -> str:
    """Why the model decided as it did, for an agent or a person to read."""
    if prediction.rule:
        return phrase("by_rule", words=rule_in_words(task, prediction.rule), rule=prediction.rule)
    if prediction.equation:
        return phrase("by_equation", label=prediction.label, equation=prediction.equation)
    return phrase(
        "by_default" if prediction.label else "undecided", label=prediction.label, reason=prediction.reason
    )


def steering_note(stage: str, found: str, instruction: str) -> str:
    subject = phrase(f"subject_{stage}")
    return load_prompt("guard").user.format(subject=subject, finding=found, instruction=instruction).strip()


def retry_note(stage: str, found: str, instruction: str | None, count: int) -> str:
    # The count makes each prompt differ, or a model that does not sample would repeat itself.
    return phrase(
        "retry", subject=phrase(f"retry_{stage}"), finding=found, instruction=instruction or "", count=count
    )


def repeats_note(text: str, note: str, instruction: str) -> bool:
    """A reply that obeys an instruction shares words with it, so only the whole instruction counts."""
    said, told = _words(text), _words(instruction)
    if len(told) >= _SHORTEST_PRIVATE_INSTRUCTION and tuple(told) in _runs(said, len(told)):
        return True
    if any(rule in text for rule in re.findall(r"\S+ => \w+", note)):
        return True
    size = _WORDS_THAT_GIVE_A_NOTE_AWAY
    rest = note.split(instruction) if instruction else [note]
    return any(_runs(said, size) & _runs(_words(part), size) for part in rest)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _runs(words: list[str], size: int) -> set[tuple[str, ...]]:
    return {tuple(words[start : start + size]) for start in range(len(words) - size + 1)}
