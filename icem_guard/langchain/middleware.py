"""ICEMMiddleware: one line in `create_agent` that makes the agent obey a model's rules."""

import hashlib
import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, Self

from icem_guard.errors import ICEMError
from icem_guard.guard.actions import Action, Ask, Retry, action_name
from icem_guard.guard.audit import AuditTarget, open_audit
from icem_guard.guard.judge import Stage, StageGuard
from icem_guard.guard.options import checked_action, read_actions, read_sticky
from icem_guard.langchain.stages.base import Hooks
from icem_guard.langchain.stages.inputs import InputHooks
from icem_guard.langchain.stages.replies import ReplyHooks
from icem_guard.langchain.stages.tools import ToolCallHooks, ToolResultHooks
from icem_guard.logic.names import suggestion
from icem_guard.model import ModelSource, as_model

_HOOKS: dict[str, type[Hooks]] = {
    "input": InputHooks,
    "tool_call": ToolCallHooks,
    "tool_result": ToolResultHooks,
    "reply": ReplyHooks,
}


class ICEMMiddleware(Hooks):
    """Classifies what passes one point of an agent, and acts on the label. docs/agents.md has the details.

    Args:
        model: An ICEM, or a name or folder that `ICEM.load` takes.
        on: What to read: the user's "input", a "tool_call", a "tool_result" or the "reply".
        actions: What to do for each label. A label with no action passes.
        on_no_decision: What to do when the model gives no label. None lets it pass.
        audit: A JSON Lines file to append each decision to, or a function to call with it.
        shadow: Record what would be done, and do nothing.
        context: How many earlier messages to read along with the guarded one.
        sticky: Labels whose action, once it fires, applies to the rest of the thread. True means all.
        audit_text: Store the text with each decision, so that the log can be replayed.
    """

    def __new__(cls, *args: Any, on: Stage = "reply", **options: Any) -> Self:
        # create_agent adds a step for each hook of a middleware's class, so a guard gets only its stage's.
        if issubclass(cls, tuple(_HOOKS.values())):
            return super().__new__(cls)
        if not isinstance(on, str) or on not in _HOOKS:
            raise ICEMError(f"Unknown stage on={on!r}. {suggestion(str(on), _HOOKS)}")
        return super().__new__(_with_hooks(cls, _HOOKS[on]))  # type: ignore[arg-type]

    def __init__(
        self,
        model: ModelSource,
        *,
        on: Stage = "reply",
        actions: Mapping[str, Action | None] | None = None,
        on_no_decision: Action | None = None,
        audit: AuditTarget | None = None,
        shadow: bool = False,
        context: int = 0,
        sticky: bool | str | Collection[str] = False,
        audit_text: bool = False,
    ) -> None:
        if not isinstance(self, _HOOKS.get(on, ())):
            raise ICEMError(f"A subclass of ICEMMiddleware must itself be called with on={on!r}.")
        if type(context) is not int or context < 0:
            raise ICEMError(f"'context' must be a number of messages, from 0 up, not {context!r}.")
        for name, flag in {"shadow": shadow, "audit_text": audit_text}.items():
            if not isinstance(flag, bool):
                raise ICEMError(f"'{name}' must be True or False, not {flag!r}.")
        if audit_text and audit is None:
            raise ICEMError("audit_text=True needs somewhere to store the text. Give 'audit' as well.")
        self.model = as_model(model)
        by_label = read_actions({} if actions is None else actions, self.model.task, on)
        self._guard = StageGuard(
            model=self.model,
            stage=on,
            actions=by_label,
            on_no_decision=checked_action(on_no_decision, "on_no_decision", on),
            sticky=read_sticky(sticky, by_label, self.model.task),
            context=context,
            shadow=shadow,
            audit=None if audit is None else open_audit(audit),
            audit_text=audit_text,
        )
        self._name = _name_for(self._guard)

    @property
    def name(self) -> str:
        return self._name


@cache
def _with_hooks(cls: type, hooks: type) -> type:
    return type(cls.__name__, (cls, hooks), {"__module__": cls.__module__, "__doc__": cls.__doc__})


def _name_for(guard: StageGuard) -> str:
    """Differs between the guards of one agent, and is the same after a restart, as a paused thread needs."""
    actions = {**guard.actions, "": guard.on_no_decision}
    ends = [action.then if isinstance(action, Retry) else action for action in actions.values()]
    kinds = sorted((label, action_name(action)) for label, action in actions.items())
    settings: list[object] = [guard.model.task.name, kinds, guard.shadow, guard.context, sorted(guard.sticky)]
    # A thread may stay paused while the owner changes the policy or the wording.
    if guard.shadow or not any(isinstance(action, Ask) for action in ends):
        settings += [guard.model.fingerprint, sorted(actions.items())]
    task = re.sub(r"\W", "_", guard.model.task.name)
    return f"ICEMMiddleware_{task}_{guard.stage}_{hashlib.sha256(repr(settings).encode()).hexdigest()[:6]}"
