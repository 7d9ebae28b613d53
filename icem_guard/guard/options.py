"""Checks the actions and the sticky labels that an owner gives a guard."""

from collections.abc import Collection, Mapping

from icem_guard.errors import ICEMError
from icem_guard.guard.actions import LabelAction, Retry
from icem_guard.logic.task import Task


def checked_action(action: object, where: str, stage: str) -> LabelAction | None:
    if action is not None and not isinstance(action, LabelAction):
        raise ICEMError(
            f"{where} must be Steer(...), Retry(...), Block(...), Ask(...) or None, not {action!r}."
        )
    if stage == "input" and isinstance(action, Retry):
        raise ICEMError(f"{where} is Retry, but the model did not write the input. Use Steer, Block or Ask.")
    return action


def read_actions(actions: Mapping[str, LabelAction | None], task: Task, stage: str) -> dict[str, LabelAction]:
    if not isinstance(actions, Mapping):
        raise ICEMError(f"'actions' must map labels to actions, not be a {type(actions).__name__}.")
    by_label: dict[str, LabelAction | None] = {}
    for typed, action in actions.items():
        label = task.match_label(str(typed), "in 'actions'")
        if label in by_label:
            raise ICEMError(f"The label '{label}' is in 'actions' twice.")
        by_label[label] = checked_action(action, f"The action for '{label}'", stage)
    return {label: action for label, action in by_label.items() if action}


def read_sticky(
    sticky: bool | str | Collection[str], actions: Mapping[str, LabelAction], task: Task
) -> frozenset[str]:
    if isinstance(sticky, bool):
        sticky = list(actions) if sticky else []
    if not isinstance(sticky, Collection):
        raise ICEMError(f"'sticky' must be True, False or a list of labels, not {sticky!r}.")
    typed = [sticky] if isinstance(sticky, str) else sticky
    labels = frozenset(task.match_label(str(label), "in 'sticky'") for label in typed)
    for label in sorted(labels):
        if label not in actions:
            raise ICEMError(f"The sticky label '{label}' has no action. Give it one in 'actions'.")
        if isinstance(actions[label], Retry):
            raise ICEMError(f"'{label}' cannot be sticky with Retry, since no later answer could pass.")
    return labels
