"""Judges one stage by the label that a model gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from icem_guard.guard.actions import Action, LabelAction, Steer, strictness
from icem_guard.guard.audit import RECORDED, Record, with_text
from icem_guard.guard.concepts.scorers import Remembered
from icem_guard.guard.judge import Case, Decision, Judge, Memory
from icem_guard.guard.messages import read_message
from icem_guard.guard.phrases import finding, steering_note
from icem_guard.guard.scenes import Stage
from icem_guard.guard.weighing import TRUE_ABOVE_AFTER_RETRY
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.logic.texts import MAX_CHARACTERS, check_text
from icem_guard.model import ICEM


@dataclass(frozen=True)
class LabelJudge(Judge):
    model: ICEM
    stage: Stage
    actions: Mapping[str, LabelAction]
    on_no_decision: LabelAction | None = None
    sticky: frozenset[str] = frozenset()
    context: int = 0

    @property
    def has_lasting_memory(self) -> bool:
        return bool(self.sticky)

    def actions_at(self, stage: Stage) -> list[Action]:
        return [action for action in (*self.actions.values(), self.on_no_decision) if action]

    def decide(self, case: Case) -> Decision:
        text, prediction = self._predict(case)
        action = case.tried.left_to_do(self._action_for(prediction))
        found, label = finding(self.model.task, prediction), prediction.label
        to_remember, cause_of_action = self._to_remember(prediction, found), None
        for stuck in self._stuck(case.memory):
            standing = case.tried.left_to_do(self.actions[stuck["label"]])
            if strictness(standing) > strictness(action):
                action, found = standing, stuck["finding"]
                cause_of_action = {"label": stuck["label"], "rule": stuck["rule"]}
        steering = {}
        if isinstance(action, Steer):
            steering[str(label)] = steering_note(self.stage, found, action.instruction)
        record = self._record(case, prediction, text, cause_of_action)
        return Decision(action, found, record, to_remember, (), steering, frozenset(filter(None, [label])))

    def failure(self, case: Case, cause: str) -> Record:
        return self._record(case, self.model.decider.undecided(cause), case.text)

    def lasting_notes(self, memory: Memory) -> list[str]:
        standing = [(self.actions[stuck["label"]], stuck["finding"]) for stuck in self._stuck(memory)]
        return [
            steering_note(self.stage, found, action.instruction)
            for action, found in standing
            if isinstance(action, Steer) and not self.shadow
        ]

    @cached_property
    def _predictions(self) -> Remembered[Prediction]:
        """A client that keeps the history sends every earlier input again with each turn."""
        return Remembered(lambda texts: self.model.predict(texts))

    def _predict(self, case: Case) -> tuple[str, Prediction]:
        """The prediction that counts, and the text that it was made on."""
        if not case.text.strip():
            return case.text, self.model.decider.undecided("The message has no text.")
        text = check_text(case.text)
        texts = [text, *filter(None, [with_context(text, case.earlier, self.context)])]
        made = self._predictions(texts) if self.stage == "input" else self.model.predict(texts)
        alone, together = self._suspected(text, made[0], case.tried.labels), made[-1]
        # Harmless context must not water down a message that is caught by itself.
        action = self._action_for(alone) if alone.label else None
        if len(texts) == 1 or (action and strictness(action) >= strictness(self._action_for(together))):
            return text, alone
        return texts[1], together

    def _suspected(self, text: str, prediction: Prediction, retried: frozenset[str]) -> Prediction:
        """After a retry, what led to the refused label is true at a lower score."""
        if not retried or self._action_for(prediction):
            return prediction
        task = self.model.task
        leading = {name for name in task.concepts if task.supported_label(name) in retried}
        rules = [entry.rule for entry in self.model.rules() if entry.source != "banned"]
        leading |= {
            name for rule in rules if rule.label in retried for name, true in rule.literals.items() if true
        }
        doubtful = [
            name for name in leading if TRUE_ABOVE_AFTER_RETRY < prediction.concepts[name] <= TRUE_ABOVE
        ]
        if not doubtful:
            return prediction
        stricter = self.model.predict(text, concepts=dict.fromkeys(doubtful, True))
        if stricter.label not in retried:
            return prediction
        return stricter.model_copy(update={"concepts": prediction.concepts})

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

    def _record(self, case: Case, prediction: Prediction, text: str, sticky: Memory | None = None) -> Record:
        where = {"task": self.model.task.name, "stage": self.stage, "tool": case.call and case.call.name}
        record = {**where, **prediction.model_dump(mode="json", include=RECORDED), "sticky": sticky}
        return with_text(record, text) if self.audit_text else record


def with_context(text: str, earlier: Sequence[object], count: int) -> str | None:
    """After the conversation's own last `count` texts, or as much of their end as the limit has room for."""
    messages = map(read_message, reversed(earlier))
    own = (message.text for message in messages if message.role != "system" and not message.by_guard)
    context = "\n".join(list(islice(filter(str.strip, own), count))[::-1])
    room = MAX_CHARACTERS - len(text) - 1
    if not context or room <= 0:
        return None
    # A broken character in an earlier message is no fault of this one.
    return f"{context[-room:].encode(errors='replace').decode()}\n{text}"
