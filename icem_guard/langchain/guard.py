"""Turns a text into a ruling, and records it. The stages carry rulings out."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from langchain_core.messages import SystemMessage
from langchain_core.runnables import ensure_config
from langgraph.errors import GraphInterrupt

from icem_guard.errors import ICEMError
from icem_guard.langchain.actions import Action, Ask, Block, Retry, Steer, action_name, strictness
from icem_guard.langchain.audit import AUDIT_VERSION, Record
from icem_guard.langchain.memory import Memory, State, recall
from icem_guard.langchain.phrases import finding, phrase, purpose_of, steering_note
from icem_guard.langchain.review import Answer, ask_person
from icem_guard.langchain.texts import message_text
from icem_guard.model import ICEM
from icem_guard.passages import check_text
from icem_guard.results import Prediction

logger = logging.getLogger(__name__)

Stage = Literal["input", "tool_call", "tool_result", "reply"]
_PREDICTION_FIELDS = {
    "label",
    "rule",
    "source",
    "equation",
    "concepts",
    "confidence",
    "reason",
    "fingerprint",
}


class Ruling(NamedTuple):
    action: Action | None  # always None in shadow mode; the record then says what it would have been
    finding: str
    record: Record
    memory: Memory  # for the stage to write to the thread


@dataclass(frozen=True)
class Guard:
    model: ICEM
    stage: Stage
    actions: Mapping[str, Action]
    on_no_decision: Action | None
    sticky: frozenset[str]
    context: int
    shadow: bool
    audit: Callable[[Record], object] | None = field(repr=False)
    audit_text: bool

    def judge(
        self, text: str, state: State, *, retries: int = 0, steered: bool = False, tool: str | None = None
    ) -> Ruling:
        """`state` holds the messages before `text`. `retries` and `steered` say what was tried already."""
        try:
            text, prediction = self._predict(text, state)
        except Exception as error:  # Whatever went wrong, what was not checked must not go through.
            logger.error("The guard could not check this %s: %s", self.stage, error)
            # Another library's message may quote the text, which the owner may not want stored.
            cause = str(error) if isinstance(error, ICEMError) else type(error).__name__
            record = self._describe(self._undecided(cause), text, Block(), tool, failed=True)
            return Ruling(None if self.shadow else Block(), cause, record, {})

        def left_to_do(action: Action | None) -> Action | None:
            if isinstance(action, Retry) and retries >= action.times:
                return action.then
            return None if steered and isinstance(action, Steer) else action

        action, found = left_to_do(self._action_for(prediction)), finding(self.model.task, prediction)
        memory: Memory = {}
        if prediction.label in self.sticky:
            rule = prediction.rule and str(prediction.rule)
            memory[self._sticky_key(prediction.label)] = {
                "label": prediction.label,
                "rule": rule,
                "finding": found,
            }
        cause_of_action = None
        for earlier in self._stuck(state):
            standing = left_to_do(self.actions[earlier["label"]])
            if strictness(standing) > strictness(action):
                action, found = standing, earlier["finding"]
                cause_of_action = {"label": earlier["label"], "rule": earlier["rule"]}
        record = self._describe(prediction, text, action, tool, sticky=cause_of_action)
        return Ruling(None if self.shadow else action, found, record, memory)

    def sticky_notes(self, state: State) -> list[str]:
        """What earlier decisions on this thread still add to the prompt."""
        standing = [(self.actions[earlier["label"]], earlier["finding"]) for earlier in self._stuck(state)]
        return [
            steering_note(self.stage, found, action.instruction)
            for action, found in standing
            if isinstance(action, Steer) and not self.shadow
        ]

    def log(self, record: Record) -> None:
        if self.audit is None:
            return
        thread = ensure_config()["configurable"].get("thread_id")
        stamp = {
            "version": AUDIT_VERSION,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "thread": None if thread is None else str(thread),
        }
        try:
            self.audit({**stamp, **record})
        except Exception:
            if not self.shadow:
                raise
            logger.exception("A decision in shadow mode could not be recorded.")

    def question(self, ruling: Ruling, text: str) -> dict[str, Any]:
        """What the person is shown."""
        asked = ruling.action.question if isinstance(ruling.action, Ask) else None
        shown = {
            key: ruling.record[key] for key in ("stage", "tool", "label", "rule", "confidence", "sticky")
        }
        return {"question": asked or phrase("question"), "text": text, "finding": ruling.finding, **shown}

    def ask(self, question: dict[str, Any], record: Record, unlogged: Sequence[Record] = ()) -> Answer:
        """A step that pauses runs again when it resumes, so `unlogged` is written only on the way out."""
        try:
            answer = ask_person(question)
        except GraphInterrupt:
            for decision in unlogged:
                self.log(decision)
            raise
        self.log({**record, "action": answer.type})
        return answer

    def _predict(self, text: str, state: State) -> tuple[str, Prediction]:
        """The prediction that counts, and the text that it was made on."""
        if not text.strip():
            return text, self._undecided("The message has no text.")
        earlier = self._context(state)
        if not earlier:
            return text, self.model.predict(text)
        whole = "\n".join([*earlier, check_text(text)])
        alone, together = self.model.predict([text, check_text(whole, "The text with its context")])
        # Harmless context must not water down a message that is caught by itself.
        action = self._action_for(alone) if alone.label else None
        if action and strictness(action) >= strictness(self._action_for(together)):
            return text, alone
        return whole, together

    def _context(self, state: State) -> list[str]:
        texts: list[str] = []
        for message in reversed(state["messages"]):
            if len(texts) == self.context:
                break
            text = message_text(message)
            if text.strip() and not purpose_of(message) and not isinstance(message, SystemMessage):
                texts.insert(0, text)
        return texts

    def _action_for(self, prediction: Prediction) -> Action | None:
        return self.on_no_decision if prediction.label is None else self.actions.get(prediction.label)

    def _undecided(self, reason: str) -> Prediction:
        return Prediction(
            label=None, confidence=0, concepts={}, reason=reason, fingerprint=self.model.fingerprint
        )

    def _sticky_key(self, label: str) -> str:
        # The fingerprint is left out, so that a thread's decisions outlive a new model or policy.
        return f"sticky/{self.model.task.name}/{self.stage}/{'shadow' if self.shadow else 'live'}/{label}"

    def _stuck(self, state: State) -> list[Memory]:
        memory = recall(state)
        return [memory[key] for key in map(self._sticky_key, sorted(self.sticky)) if key in memory]

    def _describe(
        self,
        prediction: Prediction,
        text: str,
        action: Action | None,
        tool: str | None,
        *,
        sticky: Memory | None = None,
        failed: bool = False,
    ) -> Record:
        record = {
            "task": self.model.task.name,
            "stage": self.stage,
            "tool": tool,
            **prediction.model_dump(mode="json", include=_PREDICTION_FIELDS),
            "action": action_name(action),
            "sticky": sticky,
            "shadow": self.shadow,
            "failed": failed,
        }
        return {**record, "text": _readable(text)} if self.audit_text else record


def _readable(text: str) -> str | None:
    """None for a text that no model could replay: empty, broken, or over the limit."""
    try:
        return check_text(text)
    except ICEMError:
        return None
