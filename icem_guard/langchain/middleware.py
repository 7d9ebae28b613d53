"""ICEMMiddleware: one line in `create_agent` that makes the agent obey a guard's rules, or a model's."""

import hashlib
import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, Literal

from icem_guard.errors import ICEMError
from icem_guard.guard.actions import Ask, LabelAction, action_name, final_action
from icem_guard.guard.audit import AuditTarget, open_audit
from icem_guard.guard.definition import check_streams_by_sentence
from icem_guard.guard.guard import Guard
from icem_guard.guard.judge import Judge
from icem_guard.guard.label_judge import LabelJudge
from icem_guard.guard.options import checked_action, read_actions, read_sticky
from icem_guard.guard.rule_judge import RuleJudge
from icem_guard.guard.scenes import Stage
from icem_guard.guard.sources import names_guard
from icem_guard.langchain.stages.all_stages import STAGE_HOOKS, AllStages, AllStagesAskingAboutResults
from icem_guard.langchain.stages.base import Hooks
from icem_guard.logic.names import suggestion
from icem_guard.model import ICEM, ModelSource, as_model


class ICEMMiddleware(Hooks):
    """Holds an agent to a guard's rules, or at one stage to a model's labels. See docs/agents.md.

    Args:
        model: A Guard or an ICEM, or a name, folder or file that their `load` takes.
        audit: A JSON Lines file to append each decision to, or a function to call with it.
        audit_text: Store the text with each decision, so that the log can be replayed.
        shadow: Record what would be done, and do nothing.
        stream: With a guard, "sentences" releases a reply sentence by sentence, as each passes.
        on: With a model, what to read: the user's "input", a "tool_call", a "tool_result" or the "reply".
        actions: With a model, what to do for each label. A label with no action passes.
        on_no_decision: With a model, what to do when it gives no label. None lets it pass.
        context: With a model, how many earlier messages to read along with the guarded one.
        sticky: With a model, labels whose action applies to the rest of the thread. True means all.
    """

    def __init__(
        self,
        model: Guard | ModelSource,
        *,
        on: Stage | None = None,
        actions: Mapping[str, LabelAction | None] | None = None,
        on_no_decision: LabelAction | None = None,
        audit: AuditTarget | None = None,
        shadow: bool = False,
        context: int = 0,
        sticky: bool | str | Collection[str] = False,
        audit_text: bool = False,
        stream: Literal["sentences"] | None = None,
    ) -> None:
        if stream not in (None, "sentences"):
            raise ICEMError(f"'stream' must be \"sentences\" or None, not {stream!r}.")
        hooks: type[Hooks]
        judge: Judge
        if isinstance(model, Guard) or (not isinstance(model, ICEM) and names_guard(model)):
            _refuse_beside_a_guard(
                on=on, actions=actions, on_no_decision=on_no_decision, context=context, sticky=sticky
            )
            self.guard = Guard.load(model)
            if stream:
                check_streams_by_sentence(self.guard.definition)
            judge = RuleJudge(self.guard.definition, **_recording(audit, audit_text, shadow))
            hooks = AllStagesAskingAboutResults if _may_ask(judge, "tool_result") else AllStages
            # A thread may stay paused while the owner edits the guard, so the name leaves out its rules.
            name = f"ICEMMiddleware_{_as_word(self.guard.name)}{'_shadow' if shadow else ''}"
        else:
            on = "reply" if on is None else on
            _check_model_options(on, context, stream)
            self.model = as_model(model)
            by_label = read_actions({} if actions is None else actions, self.model.task, on)
            judge = LabelJudge(
                model=self.model,
                stage=on,
                actions=by_label,
                on_no_decision=checked_action(on_no_decision, "on_no_decision", on),
                sticky=read_sticky(sticky, by_label, self.model.task),
                context=context,
                **_recording(audit, audit_text, shadow),
            )
            hooks, name = STAGE_HOOKS[on], _name_for(judge)
        # create_agent adds a step for each hook of a middleware's class, so a guard gets only those it needs.
        self.__class__ = _with_hooks(type(self), hooks)  # type: ignore[arg-type]
        Hooks.__init__(self, name, judge, by_sentence=stream is not None)


@cache
def _with_hooks(cls: type, hooks: type) -> type:
    if issubclass(cls, hooks):
        return cls
    return type(cls.__name__, (cls, hooks), {"__module__": cls.__module__, "__doc__": cls.__doc__})


def _refuse_beside_a_guard(**options: object) -> None:
    for name, given in options.items():
        if given:
            raise ICEMError(f"'{name}' is for a model. A guard's file says what to read and what to do.")


def _check_model_options(on: object, context: object, stream: object) -> None:
    if not isinstance(on, str) or on not in STAGE_HOOKS:
        raise ICEMError(f"Unknown stage on={on!r}. {suggestion(str(on), STAGE_HOOKS)}")
    if type(context) is not int or context < 0:
        raise ICEMError(f"'context' must be a number of messages, from 0 up, not {context!r}.")
    if stream:
        raise ICEMError(
            'stream="sentences" needs a Guard, since a later sentence can change a model\'s label.'
        )


def _recording(audit: AuditTarget | None, audit_text: bool, shadow: bool) -> dict[str, Any]:
    flags = {"shadow": shadow, "audit_text": audit_text}
    for name, flag in flags.items():
        if not isinstance(flag, bool):
            raise ICEMError(f"'{name}' must be True or False, not {flag!r}.")
    if audit_text and audit is None:
        raise ICEMError("audit_text=True needs somewhere to store the text. Give 'audit' as well.")
    return {**flags, "audit": None if audit is None else open_audit(audit)}


def _may_ask(judge: Judge, stage: Stage) -> bool:
    return not judge.shadow and any(isinstance(final_action(each), Ask) for each in judge.actions_at(stage))


def _as_word(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _name_for(judge: LabelJudge) -> str:
    """Differs between the guards of one agent, and is the same after a restart, as a paused thread needs."""
    actions, task = {**judge.actions, "": judge.on_no_decision}, judge.model.task.name
    kinds = sorted((label, action_name(action)) for label, action in actions.items())
    settings: list[object] = [task, kinds, judge.shadow, judge.context, sorted(judge.sticky)]
    # A thread may stay paused while the owner changes the policy or the wording.
    if not _may_ask(judge, judge.stage):
        settings += [judge.model.fingerprint, sorted(actions.items())]
    digest = hashlib.sha256(repr(settings).encode()).hexdigest()[:6]
    return f"ICEMMiddleware_{_as_word(task)}_{judge.stage}_{digest}"
