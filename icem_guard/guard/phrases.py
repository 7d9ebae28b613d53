"""The words of prompts/guard.yaml, and the notes that a guard writes with them."""

from icem_guard.llms.templates import load_prompt
from icem_guard.logic.results import Prediction
from icem_guard.logic.task import Task
from icem_guard.logic.wording import rule_in_words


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
