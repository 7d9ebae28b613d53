"""What the audit log holds of one judgement.

The whole conversation would make a log grow with the square of its length. So a record has the parts that
`of` can mean, the records and the tools that had succeeded, and settles what looked further back.
"""

from collections.abc import Iterator
from dataclasses import replace

from icem_guard.guard.concepts.base import StageConcept
from icem_guard.guard.concepts.textual import TextConcept
from icem_guard.guard.conversation.history import Part
from icem_guard.guard.conversation.messages import STAGES, Call, Message, Stage
from icem_guard.guard.conversation.scope import Scope
from icem_guard.guard.definition.definition import Definition
from icem_guard.guard.logs.audit import RECORDED, Record, with_text
from icem_guard.guard.ruling.actions import Action, action_name, strictness
from icem_guard.guard.ruling.judgement import Judgement
from icem_guard.guard.ruling.redaction import changed_pieces, redacted_call, redacted_text
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import TRUE_ABOVE


def record_of(judgement: Judgement, action: Action | None, keeps_text: bool) -> Record:
    """`action` is what was left to do. Evidence is text, and so is left out."""
    definition, scope = judgement.definition, judgement.scope
    how = {"action": action_name(action), "shadow": judgement.shadow, "failed": False}
    pairs = zip(judgement.fired, judgement.findings, strict=True)
    ranked = [
        finding
        for _, finding in sorted(pairs, key=lambda pair: (pair[0].shadow, -strictness(pair[0].action)))
    ]
    if classifier := definition.classifier:
        text, prediction = classifier.classify(scope)
        stuck = scope.given.remembered.get(next(iter(ranked[0].rule.literals))) if ranked and action else None
        record = prediction_record(definition.name, scope.judged.stage, scope.judged.call, prediction)
        record["sticky"] = stuck and {key: stuck[key] for key in ("label", "rule")}
        return (with_text(record, text) if keeps_text else record) | how
    listed = [
        each.model_dump(mode="json", include={"label", "rule", "action", "unknown", "shadow"})
        for each in ranked
    ]
    record = _of_findings(definition, scope.judged.stage, scope.judged.call, listed)
    return record | {"concepts": judgement.scores()} | (_snapshot(judgement) if keeps_text else {}) | how


def failure_record(
    definition: Definition, stage: Stage, call: Call | None, cause: str, shadow: bool, keeps_text: bool
) -> Record:
    if classifier := definition.classifier:
        record = prediction_record(definition.name, stage, call, classifier.model.decider.undecided(cause))
    else:
        record = _of_findings(definition, stage, call, []) | {"reason": cause}
    return (
        record
        | ({"text": None} if keeps_text else {})
        | {"action": "block", "shadow": shadow, "failed": True}
    )


def prediction_record(task: str, stage: Stage, call: Call | None, prediction: Prediction) -> Record:
    where = {"task": task, "stage": stage, "tool": call and call.name}
    return {**where, **prediction.model_dump(mode="json", include=RECORDED), "sticky": None}


def _of_findings(definition: Definition, stage: Stage, call: Call | None, findings: list[Record]) -> Record:
    where = {
        "guard": definition.name,
        "fingerprint": definition.fingerprint,
        "stage": stage,
        "tool": call and call.name,
    }
    first = {key: findings[0][key] if findings else None for key in ("label", "rule")}
    return {**where, **first, "findings": findings, "concepts": {}, "reason": None}


def _snapshot(judgement: Judgement) -> Record:
    definition, scope = judgement.definition, judgement.scope
    judged, given = scope.judged, scope.given
    meant = [part for stage in STAGES if stage != judged.stage and (part := scope.meant(stage))]
    meant += (
        [proposal] if (proposal := scope.proposal) and proposal not in meant and definition.looks_back else []
    )
    parts = [*sorted(meant, key=lambda part: (part.source.index, part.stage != "reply")), judged]
    messages = [message.as_dict() for message in _outcomes(judgement)]
    if messages and scope.meant("input") is None:
        messages.append({"role": "user", "content": ""})  # or those would be the last call and result
    messages += [_shown(judgement, part).as_dict() for part in parts]
    has_secrets = any(judgement.hidden(part) for part in parts)
    settled = {}
    for name, score in judgement.scores().items():
        concept = definition.concepts[name]
        is_hidden = has_secrets and isinstance(concept, TextConcept)
        line = min([TRUE_ABOVE, *(use.line for cited, use in definition.literals if cited == name)])
        if "calls" in getattr(concept, "roots", ()) or (
            isinstance(concept, StageConcept) and (concept.ever or is_hidden) and score > line
        ):
            settled[name] = score
    return {
        "text": redacted_text(judged.pieces, judgement.hidden(judged)),
        "messages": messages,
        "given": {**settled, **given.scores, **given.values},
        "retried": sorted(given.retried),
        **({"now": given.now.isoformat()} if "now" in definition.expression_words else {}),
    }


def _outcomes(judgement: Judgement) -> Iterator[Message]:
    """A bare success for each tool that has had one, and then each record."""
    scope = judgement.scope
    for name in sorted(scope.history.succeeded):
        yield from (Message("assistant", calls=[Call(name, {}, name)]), Message("tool", call_id=name))
    steps = [step for name in scope.history.sources if (step := scope.record(name))]
    for call, source, result, _ in sorted(steps, key=lambda step: step.source.index):
        yield _shown(judgement, Part("tool_call", source, call))
        yield replace(_shown(judgement, Part("tool_result", result or source, call)), failed=False)


def _shown(judgement: Judgement, part: Part) -> Message:
    own = Judgement(judgement.definition, Scope(judgement.scope.history, part, judgement.scope.given))
    edits = (judgement if part is judgement.scope.judged else own).hidden(part)
    if part.call and part.stage == "tool_call":
        return Message("assistant", calls=[replace(redacted_call(part.call, edits), id="call")])
    message = replace(part.source, pieces=changed_pieces(part.pieces, edits), calls=(), by_guard=False)
    # Whether it succeeded is told by the messages that come first.
    return replace(message, call_id="call", failed=True) if part.stage == "tool_result" else message
