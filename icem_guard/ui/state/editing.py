"""Edits to a policy. Each is a draft until it is kept, and what was kept can be undone."""

from collections.abc import Mapping, Sequence
from typing import Any

from icem_guard.errors import ICEMError
from icem_guard.logic.names import find_name
from icem_guard.logic.policy import Policy
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.model import ICEM
from icem_guard.reading.annotators import DEFAULT_ANNOTATOR
from icem_guard.ui.services import ListedModel, Services
from icem_guard.ui.state.concept_lines import read_concepts
from icem_guard.ui.state.store import Store
from icem_guard.ui.state.transfers import Transfer, scratch

MAX_POLICY_RULES = 200
# The annotator reads every text once for each.
MAX_ADDED_CONCEPTS = 8
MAX_POLICY_BYTES = 100_000
_UNDO_STEPS = 30


class PolicyEditor:
    def __init__(self, listed: ListedModel, store: Store, services: Services) -> None:
        self._listed, self._store, self._services = listed, store, services
        saved = store.get("policy", listed.name)
        self.kept = listed.model
        # The model under edits that have not been kept, and those edits in words.
        self.draft: ICEM | None = None
        self.edits: list[str] = []
        # Each earlier policy, with the edits that replaced it.
        self.history: list[tuple[dict[str, Any], str]] = saved.get("history", [])
        # A saved policy that no longer fits the model of this name, and why. It stays until it is dismissed.
        self.misfit: dict[str, str] = saved.get("misfit", {})
        try:
            if saved:
                self.kept = self._under(saved["kept"])
            if saved.get("draft") is not None:
                self.draft, self.edits = self._under(saved["draft"]), saved["edits"]
        except ICEMError as error:
            policy = Policy(**(saved["draft"] or saved["kept"]))
            self.misfit = {"error": str(error), "yaml": policy.to_yaml()}

    @property
    def shown(self) -> ICEM:
        return self.draft or self.kept

    @property
    def unnamed_annotator(self) -> str | None:
        """The provider's model that reads the added concepts, which a program must name itself."""
        reads = self.kept.policy.concepts and self._listed.model.overlay.annotator is None
        return self._services.annotator_name if reads and not self.kept.policy.annotator else None

    def pin(self, typed: str) -> None:
        rule = Rule.parse(typed, self.shown.task)
        self._edit(f"Pin {rule}", **_pinning(self.shown, rule))

    def pin_now(self, rule: Rule) -> None:
        """Keeps this one pin. A draft stays a draft, and gains the pin too."""
        kept, draft = self._edited(self.kept, **_pinning(self.kept, rule)), self.draft
        if draft and str(rule) not in draft.policy.pin:
            draft = self._edited(draft, **_pinning(draft, rule))
        self._remember(f"Pin {rule}")
        self.kept = kept
        self._set_draft(draft, self.edits)

    def ban(self, typed: str) -> None:
        rule, model = Rule.parse(typed, self.shown.task), self.shown
        bans = [*_without(model, model.policy.ban, rule), str(rule)]
        self._edit(f"Ban {rule}", pin=_without(model, model.policy.pin, rule), ban=bans)

    def release(self, typed: str) -> None:
        """Neither pinned nor banned."""
        rule, model = Rule.parse(typed, self.shown.task), self.shown
        pins, bans = _without(model, model.policy.pin, rule), _without(model, model.policy.ban, rule)
        self._edit(f"{'Unpin' if len(pins) < len(model.policy.pin) else 'Allow'} {rule}", pin=pins, ban=bans)

    def move(self, typed: str, step: int) -> None:
        rule, task = Rule.parse(typed, self.shown.task), self.shown.task
        pins = [Rule.parse(pin, task) for pin in self.shown.policy.pin]
        if rule in pins and 0 <= (place := pins.index(rule) + step) < len(pins):
            pins.remove(rule)
            pins.insert(place, rule)
            self._edit(f"Move {rule} {'up' if step < 0 else 'down'}", pin=pins)

    def set_otherwise(self, label: str | None) -> None:
        given = label or self.shown.task.none_of_these or "no decision"
        self._edit(given, setting="When no rule holds: ", otherwise=label)

    def set_min_confidence(self, least: float | None) -> None:
        self._edit(f"{least:.0%}" if least else "any", setting="Least confidence: ", min_confidence=least)

    def set_threshold(self, typed: str, threshold: float) -> None:
        name = self.shown.task.match_concept(typed)
        thresholds = {**self.shown.policy.thresholds, name: threshold}
        moved = {concept: line for concept, line in thresholds.items() if line != TRUE_ABOVE}
        self._edit(str(threshold), setting=f"{name} is true above ", thresholds=moved)

    def add_concept(self, line: str) -> str:
        """Returns its name."""
        if ":" not in line:
            raise ICEMError("Write a name, a colon, and a sentence that a text can bear out.")
        added = read_concepts(line)
        for name in added:
            if taken := find_name(name, self.shown.task.concepts):
                raise ICEMError(f"There is already a concept '{taken}'. Choose another name.")
        self._edit(f"Add the concept {', '.join(added)}", concepts=self.shown.policy.concepts | added)
        return next(iter(added))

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

    def replace_from(self, upload: Transfer) -> None:
        if len(upload.content) > MAX_POLICY_BYTES:
            raise ICEMError(
                f"{upload.name} is too big for a policy: the limit is {MAX_POLICY_BYTES:,} bytes."
            )
        with scratch() as folder:
            policy = Policy.load(upload.save_in(folder), self.kept.decider.parts.task)
        own = self._listed.model
        ours = own.policy.annotator if own.overlay.annotator else self._services.annotator_name
        if policy.concepts and policy.annotator not in (None, ours or DEFAULT_ANNOTATOR):
            raise ICEMError(
                f"{upload.name} names the annotator {policy.annotator}, and the page reads with another. "
                "Delete that line to use the page's."
            )
        self._edit(f"Use the policy in {upload.name}", **policy.model_dump())

    def inherit(self, policy: Policy) -> None:
        """For a model that was learned from another."""
        self.kept = self._under(policy.model_dump())
        self.discard()

    def keep(self) -> None:
        if self.draft:
            self._remember("; ".join(self.edits))
            self.kept = self.draft
        self.discard()

    def discard(self) -> None:
        self._set_draft(None, [])

    def undo(self) -> None:
        if self.history and not self.draft:
            self.kept = self._under(self.history[-1][0])
            self.history.pop()
        self.discard()

    def dismiss_misfit(self) -> None:
        self.misfit = {}
        self._set_draft(self.draft, self.edits)

    def _edit(self, words: str, setting: str = "", **fields: Any) -> None:
        """A later edit of a `setting` takes the place of an earlier one in the list."""
        earlier = [edit for edit in self.edits if not (setting and edit.startswith(setting))]
        self._set_draft(self._edited(self.shown, **fields), [*earlier, setting + words])

    def _edited(self, model: ICEM, **fields: Any) -> ICEM:
        return self._under({**model.policy.model_dump(), **fields})

    def _under(self, fields: Mapping[str, Any]) -> ICEM:
        policy, model = Policy(**fields), self._listed.model
        if len(policy.pin) + len(policy.ban) > MAX_POLICY_RULES:
            raise ICEMError(f"The page edits policies of at most {MAX_POLICY_RULES} rules.")
        if len(policy.concepts) > MAX_ADDED_CONCEPTS:
            raise ICEMError(f"The page adds at most {MAX_ADDED_CONCEPTS} concepts to a model.")
        needs_annotator = policy.concepts and model.overlay.annotator is None
        # The file names the annotator that reads here, so that it gives the same decisions elsewhere.
        named = self._services.annotator_for_files if needs_annotator else model.policy.annotator
        policy = policy.model_copy(update={"annotator": named})
        return model.with_policy(policy, annotator=self._services.annotator() if needs_annotator else None)

    def _remember(self, words: str) -> None:
        self.history = [*self.history, (_fields(self.kept), words)][-_UNDO_STEPS:]

    def _set_draft(self, draft: ICEM | None, edits: list[str]) -> None:
        differs = draft is not None and draft.policy != self.kept.policy
        self.draft, self.edits = (draft, edits) if differs else (None, [])
        record = {
            "kept": _fields(self.kept),
            "draft": self.draft and _fields(self.draft),
            "edits": self.edits,
        }
        self._store.put(
            "policy", self._listed.name, {**record, "history": self.history, "misfit": self.misfit}
        )


def _fields(model: ICEM) -> dict[str, Any]:
    return model.policy.model_dump(mode="json", exclude_defaults=True)


def _pinning(model: ICEM, rule: Rule) -> dict[str, Any]:
    """The rule goes as early as it can without silencing a pin that is already there."""
    if len(pins := _without(model, model.policy.pin, rule)) < len(model.policy.pin):
        raise ICEMError(f'"{rule}" is already pinned.')
    orders = [[*pins[:place], str(rule), *pins[place:]] for place in range(len(pins) + 1)]
    order = next((order for order in orders if _allows(model, order)), orders[-1])
    return {"pin": order, "ban": _without(model, model.policy.ban, rule)}


def _without(model: ICEM, rules: Sequence[str], rule: Rule) -> list[str]:
    return [other for other in rules if Rule.parse(other, model.task) != rule]


def _allows(model: ICEM, pins: list[str]) -> bool:
    try:
        Policy.load({"pin": pins}, model.task)
    except ICEMError:
        return False
    return True
