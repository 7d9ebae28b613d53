"""What an audit record keeps of a conversation, so that it can be judged again.

The whole of it would make a log grow with the square of a conversation's length. So a record has the parts
that `of` can mean and the tools that had succeeded, and settles the concepts that looked further back.
"""

from collections.abc import Mapping
from typing import Any

from icem_guard.guard.actions import Redact
from icem_guard.guard.audit import Record
from icem_guard.guard.concepts.base import StageConcept
from icem_guard.guard.concepts.textual import Pattern
from icem_guard.guard.definition import Definition, replaced_concepts
from icem_guard.guard.messages import Call
from icem_guard.guard.scenes import STAGES, Part, Scene
from icem_guard.guard.texts import Edit, edited, merged
from icem_guard.guard.weighing import Weighing
from icem_guard.logic.rules import TRUE_ABOVE

_ROLES = {"input": "user", "reply": "assistant", "tool_result": "tool"}


def snapshot(definition: Definition, weighing: Weighing, given: Mapping[str, float]) -> Record:
    scene, judged = weighing.scene, weighing.scene.judged
    before = [part for stage in STAGES if stage != judged.stage and (part := scene.meant(stage))]
    before.sort(key=lambda part: (part.message, part.stage != "reply"))
    weighings = [*(Weighing(definition, Scene(scene.messages, part), given) for part in before), weighing]
    edits = [_secrets(definition, each) for each in weighings]
    messages: list[Record] = []
    for name in sorted(scene.succeeded):
        messages += [_calling(Call(name, id=name).as_dict()), {"role": "tool", "tool_call_id": name}]
    if messages and scene.meant("input") is None:
        messages.append({"role": "user", "content": ""})  # or those would be the last call and result
    messages += map(_as_message, [*before, judged], edits)
    redacted = {name for name, _ in _redacting(definition)} if any(edits) else set()
    settled = {
        name: score
        for name, score in weighing.scores().items()
        if isinstance(concept := definition.concepts[name], StageConcept)
        and weighing.value(name).truth
        and (concept.ever or name in redacted or (redacted and isinstance(concept, Pattern)))
    }
    text = edited(judged.text, edits[-1])
    return {"text": text, "messages": messages, "given": {**settled, **given}}


def _redacting(definition: Definition) -> list[tuple[str, str]]:
    return [
        (name, rule.action.replacement)
        for rule in definition.rules
        if isinstance(rule.action, Redact)
        for name in replaced_concepts(rule, definition.concepts)
    ]


def _secrets(definition: Definition, weighing: Weighing) -> tuple[Edit, ...]:
    """A card number that is taken out of the reply must not reach the log in the user's message."""
    done = {edit[:2] for edit in weighing.edits}
    matches = [
        Edit(*evidence.span, replacement)
        for name, replacement in _redacting(definition)
        if isinstance(concept := definition.concepts[name], Pattern)
        for evidence in concept.value_of(weighing.scene.judged, TRUE_ABOVE).evidence
        if evidence.span and evidence.span not in done
    ]
    return merged([*weighing.edits, *matches])


def _as_message(part: Part, edits: tuple[Edit, ...]) -> Record:
    if part.call and part.stage == "tool_call":
        return _calling({**part.call.as_dict(edits, numbers_too=True), "id": "call"})
    message = {"role": _ROLES[part.stage], "content": edited(part.text, edits)}
    if part.stage != "tool_result":
        return message
    # Whether it succeeded is told by the messages that come first.
    return {**message, "tool_call_id": "call", "status": "error"}


def _calling(call: dict[str, Any]) -> Record:
    return {"role": "assistant", "tool_calls": [call]}
