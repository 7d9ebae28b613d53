"""One conversation under a guard, for an adapter whose framework keeps no state for it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from icem_guard.guard.conversation.failures import reports_failure
from icem_guard.guard.conversation.messages import Call, Message, Stage
from icem_guard.guard.conversation.reader import read_message
from icem_guard.guard.definition.definition import Definition
from icem_guard.guard.ruling.actions import Ask, Block
from icem_guard.guard.ruling.enforcer import Decision, Drafts, Enforcer, Memory, updated
from icem_guard.guard.ruling.phrases import phrase
from icem_guard.guard.ruling.redaction import with_changes


class Thread:
    """`context` has the application's values. With `forgets`, it keeps only what a rule can read again."""

    def __init__(
        self, enforcer: Enforcer, context: object = None, *, is_partial: bool = False, forgets: bool = False
    ) -> None:
        self.enforcer, self.context, self._forgets = enforcer, context, forgets
        self.history = enforcer.definition.history(is_partial=is_partial)
        self.memory: Memory = {}
        self._rereads_texts = any(
            getattr(each, "context", 0) for each in enforcer.definition.concepts.values()
        )

    def decide(
        self,
        stage: Stage,
        messages: Sequence[object],
        *,
        call: Call | None = None,
        drafts: Drafts | None = None,
    ) -> Decision:
        """Judges what comes next. It joins the history only through `add`."""
        return self._noted(self._judged(stage, messages, call, drafts))

    def decide_calls(self, message: Message) -> list[Decision]:
        """Parallel calls are judged on the same memory, so together they use up one try."""
        written = [message.as_dict()]
        return list(map(self._noted, [self._judged("tool_call", written, call) for call in message.calls]))

    def hear(self, message: object) -> tuple[Any, Decision]:
        """Takes in an input or a result that nobody can be asked about, and gives what the model reads."""
        read = read_message(message)
        if any(each.role == "user" and each.by_person for each in read):
            self.new_turn()
        decision = self.decide("input" if read[-1].role == "user" else "tool_result", [message])
        if not decision.stops:
            (shown,) = decision.redacted([message])
            self.add(read_message(shown) if decision.changes else read)
            return shown, decision
        notice = phrase("withheld_input" if decision.stage == "input" else "blocked_tool_result")
        notices = [piece._replace(text=notice) for each in read for piece in each.pieces]
        shown = with_changes(message, {piece.keys or (): piece.written for piece in notices})
        self.add([replace(each, failed=each.role == "tool") for each in read_message(shown)])
        return shown, decision if isinstance(decision.action, Block) else self.enforcer.blocked(decision)

    def add(self, messages: Sequence[Message]) -> None:
        """What one of a provider's messages was read as."""
        history, definition, index = self.history, self.enforcer.definition, self.history.length
        for message in messages:
            place = history.step_behind(message) if message.role == "tool" else None
            if self._forgets and not self._rereads_texts and place is not None:
                message = as_kept(definition, message, history.steps[place].call.full_name)
            history.add(replace(message, index=index))
        if self._forgets:
            history.forget(texts=not self._rereads_texts, calls="calls" not in definition.expression_words)

    def rows(self) -> list[dict[str, Any]]:
        """The history as JSON, less what no rule can read again."""
        definition, parts = self.enforcer.definition, {id(part.source): part for part in self.history.parts}
        return [
            (
                as_kept(definition, source, call.full_name) if call and stage == "tool_result" else source
            ).as_dict()
            for stage, source, call in parts.values()
        ]

    def new_turn(self) -> None:
        self.remember(self.enforcer.new_turn(self.memory))

    def remember(self, changes: Memory) -> None:
        if changes:
            self.memory = updated(self.memory, changes)

    def without_asking(self, decision: Decision) -> Decision:
        return self.enforcer.blocked(decision) if isinstance(decision.action, Ask) else decision

    def _judged(
        self, stage: Stage, messages: Sequence[object], call: Call | None, drafts: Drafts | None = None
    ) -> Decision:
        if call and not self.enforcer.watches(stage):
            return Decision(stage, call=call)
        return self.enforcer.decide(
            stage, self.history, messages, self.memory, self.context, call=call, drafts=drafts
        )

    def _noted(self, decision: Decision) -> Decision:
        self.remember(decision.memory)
        # The memory has each lasting concept that was true. One that could not be read must be tried again.
        self._rereads_texts |= any(
            stage == record["stage"] and name not in record["concepts"]
            for name, stage in self.enforcer.definition.lasting.items()
            for record in decision.records
        )
        return decision


def as_kept(definition: Definition, result: Message, tool: str) -> Message:
    """A result's text is kept only if a rule can need it."""
    if definition.rereads_result_of(tool):
        return result
    return replace(result, pieces=(), failed=result.failed or reports_failure(result.data))
