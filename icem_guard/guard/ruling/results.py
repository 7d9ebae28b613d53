"""What `Guard.check` returns."""

from typing import Any, Literal, TypeAlias

from icem_guard.guard.conversation.messages import Stage
from icem_guard.logic.results import Result, Span
from icem_guard.logic.rules import SpelledRule

ActionName: TypeAlias = Literal["pass", "steer", "redact", "retry", "ask", "block"]


class Evidence(Result):
    """`span` is in the text of the message at that index, as it was written. A fact has none."""

    message: int
    text: str
    span: Span | None = None


class Finding(Result):
    """A rule that holds."""

    label: str
    rule: SpelledRule
    action: ActionName
    stage: Stage
    # The rule's description, or the rule in words, and what could not be read.
    reason: str
    # The rule's own words for its action: an instruction, a refusal, a question or a replacement.
    says: str | None
    evidence: dict[str, list[Evidence]]
    # Why each concept that could not be read could not be.
    unknown: dict[str, str]
    # The call that was judged, or the one behind the result: its name, args and id.
    call: dict[str, Any] | None
    # It is only recorded, and counts for nothing in the ruling's action.
    shadow: bool = False


class Ruling(Result):
    action: ActionName
    findings: list[Finding]
    # The message's text and calls, after any redaction.
    text: str
    calls: list[dict[str, Any]]
    # Every fact, and each other concept that had to be read. One that is unknown is left out.
    concepts: dict[str, float]
