"""Turns a text into a ruling, and records it. An agent framework's adapter carries rulings out."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from icem_guard.errors import ICEMError
from icem_guard.guard.actions import Action, Ask, Block, Retry, Steer, action_name, strictness
from icem_guard.guard.audit import RECORDED, Record, stamped, with_text
from icem_guard.guard.phrases import finding, phrase, steering_note
from icem_guard.guard.texts import Said, context_texts
from icem_guard.logic.results import Prediction
from icem_guard.logic.texts import check_text
from icem_guard.model import ICEM

logger = logging.getLogger(__name__)

Stage = Literal["input", "tool_call", "tool_result", "reply"]
# What guards remember about one thread. The adapter keeps it, and hands it back.
Memory: TypeAlias = dict[str, Any]


class Ruling(NamedTuple):
    action: Action | None  # always None in shadow mode; the record then says what it would have been
    finding: str
    record: Record
    memory: Memory  # to add to the thread's


@dataclass(frozen=True)
class StageGuard:
    """One model, standing at one stage of a conversation."""

    model: ICEM
    stage: Stage
    actions: Mapping[str, Action]
    on_no_decision: Action | None = None
    sticky: frozenset[str] = frozenset()
    context: int = 0
    shadow: bool = False
    audit: Callable[[Record], object] | None = field(default=None, repr=False)
    audit_text: bool = False

    def judge(
        self,
        text: str,
        earlier: Iterable[Said],
        memory: Memory,
        *,
        retries: int = 0,
        steered: bool = False,
        tool: str | None = None,
    ) -> Ruling:
        """`earlier` runs back from the message before `text`. `retries` and `steered` were tried already."""
        try:
            text, prediction = self._predict(text, earlier)
        except Exception as error:  # Whatever went wrong, what was not checked must not go through.
            logger.error("The guard could not check this %s: %s", self.stage, error)
            # Another library's message may quote the text, which the owner may not want stored.
            cause = str(error) if isinstance(error, ICEMError) else type(error).__name__
            record = self._record(self.model.decider.undecided(cause), text, Block(), tool, failed=True)
            return Ruling(None if self.shadow else Block(), cause, record, {})

        def left_to_do(action: Action | None) -> Action | None:
            if isinstance(action, Retry) and retries >= action.times:
                return action.then
            return None if steered and isinstance(action, Steer) else action

        action, found = left_to_do(self._action_for(prediction)), finding(self.model.task, prediction)
        to_remember, cause_of_action = self._to_remember(prediction, found), None
        for stuck in self._stuck(memory):
            standing = left_to_do(self.actions[stuck["label"]])
            if strictness(standing) > strictness(action):
                action, found = standing, stuck["finding"]
                cause_of_action = {"label": stuck["label"], "rule": stuck["rule"]}
        record = self._record(prediction, text, action, tool, sticky=cause_of_action)
        return Ruling(None if self.shadow else action, found, record, to_remember)

    def sticky_notes(self, memory: Memory) -> list[str]:
        """What earlier decisions on this thread still add to the prompt."""
        standing = [(self.actions[stuck["label"]], stuck["finding"]) for stuck in self._stuck(memory)]
        return [
            steering_note(self.stage, found, action.instruction)
            for action, found in standing
            if isinstance(action, Steer) and not self.shadow
        ]

    def log(self, record: Record, thread: object) -> None:
        if self.audit is None:
            return
        try:
            self.audit(stamped(record, thread))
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

    def _predict(self, text: str, earlier: Iterable[Said]) -> tuple[str, Prediction]:
        """The prediction that counts, and the text that it was made on."""
        if not text.strip():
            return text, self.model.decider.undecided("The message has no text.")
        context = context_texts(earlier, self.context)
        if not context:
            return text, self.model.predict(text)
        whole = "\n".join([*context, check_text(text)])
        alone, together = self.model.predict([text, check_text(whole, "The text with its context")])
        # Harmless context must not water down a message that is caught by itself.
        action = self._action_for(alone) if alone.label else None
        if action and strictness(action) >= strictness(self._action_for(together)):
            return text, alone
        return whole, together

    def _action_for(self, prediction: Prediction) -> Action | None:
        return self.on_no_decision if prediction.label is None else self.actions.get(prediction.label)

    def _sticky_key(self, label: str) -> str:
        # The fingerprint is left out, so that a thread's decisions outlive a new model or policy.
        return f"sticky/{self.model.task.name}/{self.stage}/{'shadow' if self.shadow else 'live'}/{label}"

    def _to_remember(self, prediction: Prediction, found: str) -> Memory:
        label, rule = prediction.label, prediction.rule and str(prediction.rule)
        if label not in self.sticky:
            return {}
        return {self._sticky_key(label): {"label": label, "rule": rule, "finding": found}}

    def _stuck(self, memory: Memory) -> list[Memory]:
        return [memory[key] for key in map(self._sticky_key, sorted(self.sticky)) if key in memory]

    def _record(
        self,
        prediction: Prediction,
        text: str,
        action: Action | None,
        tool: str | None,
        *,
        sticky: Memory | None = None,
        failed: bool = False,
    ) -> Record:
        where = {"task": self.model.task.name, "stage": self.stage, "tool": tool}
        how = {"action": action_name(action), "sticky": sticky, "shadow": self.shadow, "failed": failed}
        record = {**where, **prediction.model_dump(mode="json", include=RECORDED), **how}
        return with_text(record, text) if self.audit_text else record


def strictest(rulings: Iterable[Ruling]) -> Ruling:
    """Of equals, the first."""
    return max(rulings, key=lambda ruling: strictness(ruling.action))
