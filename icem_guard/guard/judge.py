"""Turns what an agent is about to do into a decision, and records it. An adapter carries decisions out."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from icem_guard.errors import ICEMError
from icem_guard.guard.actions import Action, Ask, Block, Retry, Steer, action_name, strictness
from icem_guard.guard.audit import Record, stamped
from icem_guard.guard.messages import Call
from icem_guard.guard.phrases import phrase, repeats_note
from icem_guard.guard.scenes import Stage
from icem_guard.guard.texts import Edit, edited

logger = logging.getLogger(__name__)

# What guards remember about one thread. The adapter keeps it, and hands it back.
Memory: TypeAlias = dict[str, Any]


class Tried(NamedTuple):
    """What has been done already to get a better answer."""

    retries: int = 0
    steered: bool = False
    labels: frozenset[str] = frozenset()
    # Each note that the model was given, with the owner's instruction in it.
    notes: Sequence[Sequence[str]] = ()
    retry: Retry = Retry()

    def left_to_do(self, action: Action | None) -> Action | None:
        if isinstance(action, Retry) and self.retries >= action.times:
            return action.then
        return None if self.steered and isinstance(action, Steer) else action


@dataclass(frozen=True)
class Case:
    """One thing to judge. `earlier` has the messages before it, and for a call the one that makes it."""

    stage: Stage
    text: str
    earlier: Sequence[object] = ()
    memory: Memory = field(default_factory=dict)
    call: Call | None = None
    tried: Tried = field(default_factory=Tried)
    # What the application says about the run: a mapping, or an object with attributes.
    context: object = None


class Decision(NamedTuple):
    action: Action | None  # always None in shadow mode; the record then says what it would have been
    finding: str
    record: Record
    memory: Memory  # to add to the thread's
    edits: Sequence[Edit] = ()
    # By label, a note for each Steer that holds, even where a stricter action wins.
    steering: Mapping[str, str] = {}
    labels: frozenset[str] = frozenset()


@dataclass(frozen=True, kw_only=True)
class Judge(ABC):
    shadow: bool = False
    audit: Callable[[Record], object] | None = field(default=None, repr=False)
    audit_text: bool = False

    @property
    @abstractmethod
    def has_lasting_memory(self) -> bool:
        """Whether what it remembers must outlive a turn."""

    @abstractmethod
    def actions_at(self, stage: Stage) -> list[Action]: ...

    @abstractmethod
    def decide(self, case: Case) -> Decision: ...

    @abstractmethod
    def failure(self, case: Case, cause: str) -> Record: ...

    def judge(self, case: Case) -> Decision:
        failed = False
        try:
            decision = self.decide(case)
        except Exception as error:  # Whatever went wrong, what was not checked must not go through.
            logger.error("The guard could not check this %s: %s", case.stage, error)
            # Another library's message may quote the text, which the owner may not want stored.
            cause = str(error) if isinstance(error, ICEMError) else type(error).__name__
            decision, failed = Decision(Block(), cause, self.failure(case, cause), {}), True
        again = case.tried.left_to_do(case.tried.retry)
        if strictness(again) > strictness(decision.action) and self.gives_away_note(case):
            found = phrase("repeated_note")
            decision = decision._replace(
                action=again, finding=found, record={**decision.record, "reason": found}
            )
        how = {"action": action_name(decision.action), "shadow": self.shadow, "failed": failed}
        decision = decision._replace(record={**decision.record, **how})
        return decision._replace(action=None, edits=(), steering={}) if self.shadow else decision

    @staticmethod
    def gives_away_note(case: Case) -> bool:
        return any(repeats_note(case.text, *note) for note in case.tried.notes)

    def holds_back(self, stage: Stage) -> bool:
        """Whether what passes this stage must stay out of sight until it has been judged."""
        return not self.shadow

    def lasting_notes(self, memory: Memory) -> list[str]:
        """What earlier decisions on this thread still add to the prompt."""
        return []

    def stopped_tool_text(self, text: str) -> str:
        return text

    def log(self, record: Record, thread: object) -> None:
        if self.audit is None:
            return
        try:
            self.audit(stamped(record, thread))
        except Exception:
            if not self.shadow:
                raise
            logger.exception("A decision in shadow mode could not be recorded.")


def question_for(decision: Decision, text: str) -> dict[str, Any]:
    """What a person is shown."""
    asked = decision.action.question if isinstance(decision.action, Ask) else None
    keys = ("stage", "tool", "label", "rule", "confidence", "sticky", "findings")
    return {
        "question": asked or phrase("question"),
        "text": edited(text, decision.edits),
        "finding": decision.finding,
        **{key: decision.record[key] for key in keys if key in decision.record},
    }
