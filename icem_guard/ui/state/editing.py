"""Edits to a policy: tried on a data file if there is one, then kept, and open to undo."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from icem_guard.compute.progress import Progress, in_steps
from icem_guard.errors import ICEMError
from icem_guard.evaluation.batches import decide_each, read_each
from icem_guard.evaluation.changes import Changes, compare_predictions
from icem_guard.logic.names import find_name
from icem_guard.logic.policy import Policy
from icem_guard.logic.readings import Reading
from icem_guard.logic.results import Prediction
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.model import ICEM
from icem_guard.ui.jobs import Job, Lane
from icem_guard.ui.state.training import read_concepts
from icem_guard.ui.state.uploads import Folder, Sheet

MAX_POLICY_RULES = 200
# The annotator reads every text once for each.
MAX_ADDED_CONCEPTS = 8
_MAX_POLICY_BYTES = 100_000
_UNDO_STEPS = 100


@dataclass
class Trial:
    """The texts that edits are tried on. They are read again only for other added concepts."""

    texts: list[str]
    labels: Sequence[str | None] | None
    # By the added statements, and by fingerprint. One side of a comparison is nearly always in the next.
    _readings: dict[tuple[str, ...], list[Reading | ICEMError]] = field(default_factory=dict, repr=False)
    _decisions: dict[str, list[Prediction]] = field(default_factory=dict, repr=False)

    def compare(self, before: ICEM, after: ICEM, progress: Progress) -> Changes:
        old, new = (self._decided(model, progress) for model in (before, after))
        self._decisions = {before.fingerprint: old, after.fingerprint: new}
        wanted = _added(before), _added(after)
        self._readings = {added: readings for added, readings in self._readings.items() if added in wanted}
        return compare_predictions(old, new, self.texts, self.labels)

    def _decided(self, model: ICEM, progress: Progress) -> list[Prediction]:
        if model.fingerprint not in self._decisions:
            if (added := _added(model)) not in self._readings:
                read = partial(read_each, model)
                self._readings[added] = list(in_steps(read, self.texts, progress, "Reading the file"))
            made = in_steps(partial(decide_each, model), self._readings[added], progress, "Trying the edit")
            self._decisions[model.fingerprint] = list(made)
        return self._decisions[model.fingerprint]


def _added(model: ICEM) -> tuple[str, ...]:
    return tuple(concept.statement for concept in model.policy.concepts.values())


class PolicyEditor:
    def __init__(self, model: ICEM, lane: Lane, annotator: str | None = None) -> None:
        self.kept = model
        # The model under edits that have not been kept, and those edits in words.
        self.draft: ICEM | None = None
        self.edits: list[str] = []
        self.history: list[tuple[ICEM, str]] = []
        self.sheet: Sheet | None = None
        self.trial: Trial | None = None
        self.impact: Job[Changes] | None = None
        self.sort_by, self.descending = "order", False
        self._lane, self._annotator = lane, annotator

    @property
    def shown(self) -> ICEM:
        return self.draft or self.kept

    def load(self, sheet: Sheet | None) -> None:
        """Takes a data file, or a new choice of its columns."""
        self.stop()
        self.sheet, self.trial, self.impact = sheet, None, None
        if sheet:
            task = self.kept.task
            labels = sheet.examples(task).labels if sheet.label_column and task.labels else None
            self.trial = Trial(sheet.texts(), labels)
            self._try(self.draft, self.edits)

    def pin(self, typed: str | Rule) -> None:
        """As early as it can go without silencing a pin that is already there."""
        rule = Rule.parse(typed, self.shown.task)
        policy = self.shown.policy
        if len(pins := self._without(policy.pin, rule)) < len(policy.pin):
            raise ICEMError(f'"{rule}" is already pinned.')
        bans = self._without(policy.ban, rule)
        place = next(
            (place for place in range(len(pins)) if self._allows([*pins[:place], str(rule), *pins[place:]])),
            len(pins),
        )
        self._edit(f"Pin {rule}", pin=[*pins[:place], str(rule), *pins[place:]], ban=bans)

    def ban(self, typed: str) -> None:
        rule, policy = Rule.parse(typed, self.shown.task), self.shown.policy
        bans = [*self._without(policy.ban, rule), str(rule)]
        self._edit(f"Ban {rule}", pin=self._without(policy.pin, rule), ban=bans)

    def release(self, typed: str) -> None:
        """Neither pinned nor banned."""
        rule, policy = Rule.parse(typed, self.shown.task), self.shown.policy
        pins, bans = self._without(policy.pin, rule), self._without(policy.ban, rule)
        self._edit(f"{'Unpin' if len(pins) < len(policy.pin) else 'Allow'} {rule}", pin=pins, ban=bans)

    def move(self, typed: str, step: int) -> None:
        rule, task = Rule.parse(typed, self.shown.task), self.shown.task
        pins = [Rule.parse(pin, task) for pin in self.shown.policy.pin]
        if rule in pins and 0 <= (place := pins.index(rule) + step) < len(pins):
            pins.remove(rule)
            pins.insert(place, rule)
            self._edit(f"Move {rule} {'up' if step < 0 else 'down'}", pin=pins)

    def set_otherwise(self, label: str | None) -> None:
        given = label or self.shown.task.none_of_these or "no decision"
        self._edit(f"When no rule holds: {given}", otherwise=label)

    def set_min_confidence(self, least: float | None) -> None:
        self._edit(f"Least confidence: {least or 'any'}", min_confidence=least)

    def set_threshold(self, typed: str, threshold: float) -> None:
        name = self.shown.task.match_concept(typed)
        thresholds = {**self.shown.policy.thresholds, name: threshold}
        moved = {concept: line for concept, line in thresholds.items() if line != TRUE_ABOVE}
        self._edit(f"{name} is true above {threshold}", thresholds=moved)

    def add_concept(self, line: str) -> None:
        if ":" not in line:
            raise ICEMError("Write a name, a colon, and a sentence that a text can bear out.")
        added = read_concepts(line)
        for name in added:
            if taken := find_name(name, self.shown.task.concepts):
                raise ICEMError(f"There is already a concept '{taken}'. Choose another name.")
        self._edit(f"Add the concept {', '.join(added)}", concepts=self.shown.policy.concepts | added)

    def drop_concept(self, name: str) -> None:
        policy, task = self.shown.policy, self.shown.task
        for pin in policy.pin:
            if name in Rule.parse(pin, task).literals:
                raise ICEMError(f'The pin "{pin}" needs this concept. Unpin it first.')
        self._edit(
            f"Drop the concept {name}",
            concepts={other: added for other, added in policy.concepts.items() if other != name},
            thresholds={other: line for other, line in policy.thresholds.items() if other != name},
        )

    def replace_from(self, uploaded: str | Path) -> None:
        folder = Folder()
        path = folder.take(uploaded)
        if path.stat().st_size > _MAX_POLICY_BYTES:
            raise ICEMError(f"{path.name} is too big for a policy: the limit is {_MAX_POLICY_BYTES:,} bytes.")
        with folder.hidden():
            policy = Policy.load(path, self.kept.decider.parts.task)
        self._edit(f"Use the policy in {path.name}", **policy.model_dump())

    def keep(self) -> None:
        if self.draft:
            self.history = [*self.history, (self.kept, "; ".join(self.edits))][-_UNDO_STEPS:]
            self.kept = self.draft
        self.discard()

    def discard(self) -> None:
        self._try(None, [])

    def undo(self) -> None:
        if self.history and not self.draft:
            self.kept = self.history.pop()[0]
        self.discard()

    def sort(self, column: str) -> None:
        # Shares are best seen from the top, and words from A.
        first_way = column in ("decisions", "decision_precision", "coverage", "precision")
        self.descending = not self.descending if column == self.sort_by else first_way
        self.sort_by = column

    def stop(self) -> None:
        if self.impact:
            self.impact.cancel()

    def _edit(self, words: str, **fields: Any) -> None:
        policy = Policy(**{**self.shown.policy.model_dump(), **fields})
        if len(policy.pin) + len(policy.ban) > MAX_POLICY_RULES:
            raise ICEMError(f"The page edits policies of at most {MAX_POLICY_RULES} rules.")
        if len(policy.concepts) > MAX_ADDED_CONCEPTS:
            raise ICEMError(f"The page adds at most {MAX_ADDED_CONCEPTS} concepts to a model.")
        needs_annotator = policy.concepts and self.shown.overlay.annotator is None
        edited = self.shown.with_policy(policy, annotator=self._annotator if needs_annotator else None)
        if edited.policy == self.kept.policy:
            self.discard()
        elif self.sheet:
            self._try(edited, [*self.edits, words])
        else:
            self.draft, self.edits = edited, [*self.edits, words]
            self.keep()

    def _try(self, draft: ICEM | None, edits: list[str]) -> None:
        """With no draft, this measures the kept policy."""
        trial, kept, impact = self.trial, self.kept, None
        if trial:
            impact = self._lane.submit(lambda progress: trial.compare(kept, draft or kept, progress))
        self.stop()
        self.draft, self.edits, self.impact = draft, edits, impact

    def _without(self, rules: Sequence[str], rule: Rule) -> list[str]:
        return [other for other in rules if Rule.parse(other, self.shown.task) != rule]

    def _allows(self, pins: list[str]) -> bool:
        try:
            Policy.load({"pin": pins}, self.shown.task)
        except ICEMError:
            return False
        return True
