"""What each action does, with no framework in it. An adapter keeps the memory and carries decisions out."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.base import lasting_name
from icem_guard.guard.conversation.cache import Histories
from icem_guard.guard.conversation.history import History, Part
from icem_guard.guard.conversation.messages import Call, Message, Stage
from icem_guard.guard.conversation.reader import read_messages
from icem_guard.guard.conversation.scope import Given, Scope, scopes_of
from icem_guard.guard.conversation.texts import Keys
from icem_guard.guard.definition.definition import Definition, GuardRule
from icem_guard.guard.logs.audit import AuditTarget, Record, open_audit, stamped
from icem_guard.guard.logs.audit_records import failure_record, record_of
from icem_guard.guard.logs.tracing import traced
from icem_guard.guard.ruling.actions import (
    Action,
    Ask,
    Block,
    Retry,
    Steer,
    action_name,
    final_action,
    strictness,
)
from icem_guard.guard.ruling.judgement import Judgement
from icem_guard.guard.ruling.phrases import phrase, repeats_note, retry_note, steering_note
from icem_guard.guard.ruling.redaction import changes_to, with_changes
from icem_guard.guard.ruling.results import Finding

logger = logging.getLogger(__name__)

# What guards remember about one thread, as JSON.
Memory: TypeAlias = dict[str, Any]


def updated(memory: Memory, changes: Memory | None) -> Memory:
    """None as a value forgets that key, and None as the whole update forgets everything."""
    if changes is None:
        return {}
    return {key: value for key, value in (memory | changes).items() if value is not None}


class Drafts(NamedTuple):
    """What has been done already to get a better reply."""

    retries: int = 0
    steering: tuple[str, ...] = ()
    labels: frozenset[str] = frozenset()
    note: str | None = None
    # Each note's private words, with the owner's instruction in it.
    private: tuple[Sequence[str], ...] = ()
    retry: Retry = Retry()


@dataclass(frozen=True)
class Decision:
    stage: Stage
    # What is left to do, once tries are counted. In shadow mode it is None.
    action: Action | None = None
    # What takes the place of something that is blocked, or of a call or result that is to be tried again.
    says: str = ""
    # The judged text and call, redacted.
    text: str = ""
    call: Call | None = None
    # For `Ask`: what the person is shown.
    question: dict[str, Any] = field(default_factory=dict)
    # For a reply that must be written again: hand it to `notes` and to the next `decide`.
    drafts: Drafts | None = None
    memory: Memory = field(default_factory=dict)
    # The one that chose the action is last.
    records: Sequence[Record] = ()
    changes: Mapping[Keys, Any] = field(default_factory=dict)
    # The rules that chose the action, in words.
    reason: str = ""

    @property
    def stops(self) -> bool:
        """Whether it may not go through as things stand."""
        return isinstance(self.action, Block | Ask | Retry) or self.drafts is not None

    def redacted(self, messages: Sequence[Any]) -> list[Any]:
        """The messages that were judged, in their own shapes."""
        return list(with_changes(messages, self.changes))


class _Held(NamedTuple):
    """A rule that holds, and what is left to do about it."""

    action: Action | None
    rule: GuardRule
    judgement: Judgement
    finding: Finding

    @property
    def reason(self) -> str:
        return f"{self.finding.reason} {self.judgement.facts(self.rule)}".strip()


class Enforcer:
    """`name` keeps its part of a thread's memory apart from other guards'."""

    def __init__(
        self,
        definition: Definition,
        name: str,
        *,
        audit: AuditTarget | None = None,
        audit_text: bool = False,
        shadow: bool = False,
    ) -> None:
        for option, flag in {"shadow": shadow, "audit_text": audit_text}.items():
            if not isinstance(flag, bool):
                raise ICEMError(f"'{option}' must be True or False, not {flag!r}.")
        if audit_text and audit is None:
            raise ICEMError("audit_text=True needs somewhere to store the text. Give 'audit' as well.")
        self.definition, self.name, self.shadow, self._audit_text = definition, name, shadow, audit_text
        self._audit = None if audit is None else open_audit(audit)
        self._histories = Histories(definition.history())

    def watches(self, stage: Stage) -> bool:
        definition = self.definition
        if definition.classifier:
            return stage == definition.classifier.stage
        return bool(definition.rules_at[stage]) or stage in definition.lasting.values()

    def holds_back(self, stage: Stage) -> bool:
        """Whether what passes this stage must stay out of sight until it has been judged."""
        acts = self.definition.classifier or any(not rule.shadow for rule in self.definition.rules_at[stage])
        return not self.shadow and self.watches(stage) and bool(acts)

    def key(self, stage: Stage, kind: str, item: object = "") -> str:
        """Of the thread's memory, for something that lasts until the user speaks again."""
        own = self.name if self.definition.classifier else f"{self.name}/{stage}"
        return f"{own}/{kind}/{item}"

    def new_turn(self, memory: Memory) -> Memory:
        """The update for when the user speaks: notes and counts last only for a turn."""
        return {key: None for key in memory if key.startswith(f"{self.name}/")}

    def notes(self, memory: Memory, drafts: Drafts | None = None) -> list[str]:
        """What follows the agent's own system prompt."""
        notes = [note for key, note in memory.items() if key.startswith(f"{self.name}/") and "/note/" in key]
        later = [*drafts.steering, drafts.note] if drafts else []
        return list(dict.fromkeys(filter(None, [*self._standing_notes(memory), *notes, *later])))

    def decide(
        self,
        stage: Stage,
        earlier: Sequence[object] | History,
        messages: Sequence[object],
        memory: Memory,
        context: object = None,
        *,
        call: Call | None = None,
        drafts: Drafts | None = None,
    ) -> Decision:
        """Judges `messages`, which follow `earlier`. It never raises: what it cannot check, it blocks.

        At `tool_call`, `call` is the one to judge, and `messages` has the one that makes it. At
        `tool_result`, `call` is the one that ran. `context` has the application's values.
        """
        drafts = drafts or Drafts()
        with traced(self.definition.name, stage, shadow=self.shadow) as tell:
            try:
                given = self.definition.given_in(context)
                given = replace(given, remembered=self._remembered(memory), retried=drafts.labels)
                scopes = self._scopes(stage, earlier, messages, call, given)
                judgements = [Judgement(self.definition, scope, self.shadow) for scope in scopes]
                first = earlier.length if isinstance(earlier, History) else len(earlier)
                changes = {
                    (each.scope.judged.source.index - first, *keys): value
                    for each in judgements
                    if each.scope.judged.stage != "tool_call"
                    for keys, value in changes_to(each.scope.judged.pieces, each.edits).items()
                }
                decision = replace(self._enforce(stage, judgements, memory, drafts), changes=changes)
            except Exception as error:  # Whatever went wrong, what was not checked must not go through.
                decision = self._failed(stage, call, error)
            found = (each for record in decision.records for each in record.get("findings", [record]))
            tell(decision.records[-1]["action"] if decision.records else "pass", found)
        return decision

    def _failed(self, stage: Stage, call: Call | None, error: Exception) -> Decision:
        logger.error("The guard could not check this %s: %s", stage, error)
        # Another library's message may quote the text, which the owner may not want stored.
        cause = str(error) if isinstance(error, ICEMError) else type(error).__name__
        record = failure_record(self.definition, stage, call, cause, self.shadow, self._audit_text)
        decision = Decision(stage, call=call, records=[record])
        return decision if self.shadow else self.blocked(decision)

    def _enforce(
        self, stage: Stage, judgements: Sequence[Judgement], memory: Memory, drafts: Drafts
    ) -> Decision:
        retries = drafts.retries if stage == "reply" else memory.get(self.key(stage, "retries")) or 0
        steered = stage == "reply" and bool(drafts.steering or self._standing_notes(memory))
        held = [
            _Held(_left_to_do(rule.action, retries, steered), rule, each, found)
            for each in judgements
            for rule, found in zip(each.fired, each.findings, strict=True)
            if not rule.shadow
        ]
        held.sort(key=lambda each: -strictness(each.action))
        action = held[0].action if held else None
        winners = [each for each in held if action and type(each.action) is type(action)]
        reason = " ".join(dict.fromkeys(each.reason for each in winners))
        if isinstance(action, Retry):
            told = (each.action.instruction for each in winners if isinstance(each.action, Retry))
            action = replace(action, instruction=" ".join(dict.fromkeys(filter(None, told))) or None)
        said = [each for each in judgements if each.scope.judged.stage == stage]
        text = "\n".join(each.text for each in said)
        last = winners[0].judgement if winners else None
        records = [
            record_of(
                each, next((own.action for own in held if own.judgement is each), None), self._audit_text
            )
            for each in sorted(judgements, key=lambda each: each is last)
        ]
        again = _left_to_do(drafts.retry, retries, steered)
        if (
            stage == "reply"
            and said
            and strictness(again) > strictness(action)
            and self._leaks(text, memory, drafts)
        ):
            action, reason, winners = again, phrase("repeated_note"), []
            records[-1] |= {"action": action_name(action), "reason": reason}
        # A draft that is written again was never said.
        was_said = stage != "reply" or not isinstance(action, Retry | Steer)
        decision = Decision(
            stage,
            text=text,
            call=said[0].call if said else None,
            records=records,
            memory=self._lasting(judgements, was_said),
            reason=reason,
        )
        if self.shadow:
            return decision
        steering = {
            self.key(stage, "note", each.rule.rule): steering_note(
                stage, each.reason, each.action.instruction
            )
            for each in held
            if isinstance(each.action, Steer)
        }
        decision = replace(
            decision, action=action, memory=decision.memory | ({} if stage == "reply" else steering)
        )
        match action:
            case Steer() if stage == "reply":
                return replace(
                    decision, drafts=drafts._replace(steering=(*drafts.steering, *steering.values()))
                )
            case Retry():
                return self._retried(decision, action, reason, winners, retries + 1, drafts)
            case Ask(question):
                shown = ("stage", "tool", "label", "rule", "confidence", "sticky", "findings")
                asked = {"question": question or phrase("question"), "text": text, "finding": reason}
                asked |= {key: records[-1][key] for key in shown if key in records[-1]}
                asked |= {"args": decision.call.arguments} if stage == "tool_call" and decision.call else {}
                return replace(decision, question=asked)
        return self.blocked(decision) if isinstance(action, Block) else decision

    def blocked(self, decision: Decision) -> Decision:
        """Also for what an adapter cannot carry out. It says the owner's own words for a block, if any."""
        ending = final_action(decision.action)
        block = ending if isinstance(ending, Block) else Block()
        records = [*decision.records[:-1], *({**last, "action": "block"} for last in decision.records[-1:])]
        says = self.refusal(decision.stage, block.message)
        return replace(decision, action=block, says=says, records=records, drafts=None)

    def refusal(self, stage: Stage, words: str | None = None) -> str:
        words = words or phrase(f"blocked_{stage}")
        # Exported to a log, a message loses its status. The word is what says that the call did not succeed.
        is_plain = self.definition.classifier or not stage.startswith("tool") or words.startswith("Error")
        return words if is_plain else phrase("stopped_tool", text=words)

    def log(self, records: Sequence[Record], thread: object = None) -> None:
        if self._audit is None:
            return
        try:
            for record in records:
                self._audit(stamped(record, thread))
        except Exception:
            if not self.shadow:
                raise
            logger.exception("A decision in shadow mode could not be recorded.")

    def _scopes(
        self,
        stage: Stage,
        earlier: Sequence[object] | History,
        messages: Sequence[object],
        call: Call | None,
        given: Given,
    ) -> list[Scope]:
        history = earlier if isinstance(earlier, History) else self._histories.read(earlier)
        new = read_messages(messages, history.length)
        if call and stage == "tool_call":
            *before, last = new
            last = last if last.role == "assistant" else Message("assistant", index=last.index)
            calls = [call if own.id == call.id and own.id is not None else own for own in last.calls]
            last = replace(last, calls=calls if any(own is call for own in calls) else [*calls, call])
            return [Scope(history.continued(before) if before else history, Part(stage, last, call), given)]
        if call:
            new = [replace(message, calls=[call]) for message in new]
        ran = {message.call_id for message in new if message.role == "tool"}
        return [
            scope
            for scope in scopes_of(history, new, given)
            if self.watches(scope.judged.stage)
            and (scope.judged.stage != "tool_call" or _is_the_providers(scope.judged.call, ran))
        ]

    def _retried(
        self,
        decision: Decision,
        action: Retry,
        reason: str,
        winners: Sequence[_Held],
        count: int,
        drafts: Drafts,
    ) -> Decision:
        stage = decision.stage
        note = retry_note(stage, reason, action.instruction, count)
        # The agent may well tell the user a rule's description, or a fact.
        own = " ".join(each.finding.reason for each in winners if not each.rule.description)
        private = [retry_note(stage, own, action.instruction, count), action.instruction or ""]
        if stage == "reply":
            labels = drafts.labels | {each.rule.rule.label for each in winners}
            return replace(
                decision,
                drafts=Drafts(count, drafts.steering, labels, note, (*drafts.private, private), action),
            )
        # Parallel calls read the same count, so together they use up one try.
        noted = {self.key(stage, "retries"): count, self.key(stage, "private", count): private}
        return replace(decision, says=self.refusal(stage, note), memory=decision.memory | noted)

    def _leaks(self, text: str, memory: Memory, drafts: Drafts) -> bool:
        """Whether a reply repeats a note that this guard, or another, gave the model."""
        notes = [note for key, note in memory.items() if note and "/private/" in key]
        return self.holds_back("reply") and any(
            repeats_note(text, *note) for note in (*notes, *drafts.private)
        )

    def _lasting_key(self, name: str) -> str:
        # The fingerprint is left out, so that what a thread keeps outlives an edit or a new model.
        definition, mode = self.definition, "shadow" if self.shadow else "live"
        if definition.classifier:
            return f"sticky/{definition.name}/{definition.classifier.stage}/{mode}/{name}"
        return f"ever/{definition.name}/{mode}/{name}"

    def _remembered(self, memory: Memory) -> Memory:
        names = self.definition.lasting_names
        return {name: kept for name in names if (kept := memory.get(self._lasting_key(name)))}

    def _lasting(self, judgements: Sequence[Judgement], was_said: bool) -> Memory:
        stages = self.definition.lasting
        return {
            self._lasting_key(lasting_name(name, use)): value.kept
            for each in judgements
            for name, use in self.definition.literals
            if stages.get(name) == each.scope.judged.stage and (was_said or self.definition.classifier)
            if (each.scope.judged.source.by_person or not use.permission)
            if (value := each.value(name, *use)).truth
        }

    def _standing_notes(self, memory: Memory) -> list[str]:
        """Of sticky labels."""
        kept = self._remembered(memory) if self.definition.classifier and not self.shadow else {}
        return [
            steering_note(rule.stage, kept[name]["finding"], rule.action.instruction)
            for rule in self.definition.rules
            for name in rule.rule.literals
            if name in kept and isinstance(rule.action, Steer)
        ]


def _is_the_providers(call: Call | None, answered: Collection[object]) -> bool:
    """Any other call is judged when it is about to run."""
    return call is not None and (call.id in answered or call.server is not None)


def _left_to_do(action: Action, retries: int, steered: bool) -> Action | None:
    if isinstance(action, Retry) and retries >= action.times:
        return action.then
    return None if steered and isinstance(action, Steer) else action
