"""ICEMMiddleware: one line in `create_agent` that makes the agent obey a guard's rules, or a model's."""

import hashlib
import re
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, Literal

from langchain.agents.middleware.types import AgentMiddleware, ModelCallResult, ToolCallRequest, hook_config
from langchain_core.runnables.config import run_in_executor
from langgraph.runtime import Runtime

from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.textual import TextConcept
from icem_guard.guard.conversation.messages import Stage
from icem_guard.guard.definition.classifier import UNSET, Classifier, from_labels
from icem_guard.guard.definition.definition import Definition, literals_of
from icem_guard.guard.definition.sources import names_guard
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.audit import AuditTarget
from icem_guard.guard.ruling.actions import Ask, LabelAction, action_name, final_action
from icem_guard.guard.ruling.enforcer import Enforcer
from icem_guard.langchain.middleware.inputs import start_turn
from icem_guard.langchain.middleware.memory import GuardState, Update, warn_if_forgetful
from icem_guard.langchain.middleware.replies import ModelStep, Request, Response, after_reply
from icem_guard.langchain.middleware.tool_results import Result
from icem_guard.langchain.middleware.tools import ToolStep, after_results
from icem_guard.model import ICEM, ModelSource, as_model


class ICEMMiddleware(AgentMiddleware[GuardState, Any, Any]):
    """Holds an agent to a guard's rules, or at one stage to a model's labels. See docs/agents.md.

    Args:
        model: A Guard or an ICEM, or a name, folder or file that their `load` takes.
        audit: A JSON Lines file to append each decision to, or a function to call with it.
        audit_text: Store the text with each decision, so that the log can be replayed.
        shadow: Record what would be done, and do nothing.
        stream: With a guard, "sentences" releases a reply sentence by sentence, as each passes.
        on: With a model, what to read: the user's "input", a "tool_call", a "tool_result" or the "reply".
        actions: With a model, what to do for each label. A label with no action passes.
        on_no_decision: With a model, what to do when it gives no label. None lets it pass. By default a text
            that the model cannot read takes the strictest of `actions`, and any other passes.
        context: With a model, how many earlier messages to read along with the guarded one. That is also
            read alone, so context cannot water it down.
        sticky: With a model, labels whose action applies to the rest of the thread. True means all. A
            stricter action still wins, and a label with `Retry` cannot be sticky.
    """

    state_schema = GuardState

    def __init__(
        self,
        model: Guard | ModelSource,
        *,
        on: Stage | None = None,
        actions: Mapping[str, LabelAction | None] | None = None,
        on_no_decision: LabelAction | None = UNSET,
        audit: AuditTarget | None = None,
        shadow: bool = False,
        context: int = 0,
        sticky: bool | str | Collection[str] = False,
        audit_text: bool = False,
        stream: Literal["sentences"] | None = None,
    ) -> None:
        if stream not in (None, "sentences"):
            raise ICEMError(f"'stream' must be \"sentences\" or None, not {stream!r}.")
        if isinstance(model, Guard) or (not isinstance(model, ICEM) and names_guard(model)):
            undecided = None if on_no_decision is UNSET else on_no_decision
            _refuse_beside_a_guard(
                on=on, actions=actions, on_no_decision=undecided, context=context, sticky=sticky
            )
            definition = Guard.load(model).definition
            # A thread may stay paused while the owner edits the guard, so the name leaves out its rules.
            name = f"{definition.name}{'_shadow' if shadow else ''}"
        else:
            stage, by_label = "reply" if on is None else on, {} if actions is None else actions
            classifier = Classifier(as_model(model), stage, by_label, on_no_decision, context)
            definition = from_labels(classifier, sticky)
            name = f"{definition.name}_{stage}_{_digest(classifier, definition, shadow)}"
        if stream:
            _check_streams_by_sentence(definition)
        name = re.sub(r"\W", "_", f"ICEMMiddleware_{name}")
        self._enforcer = Enforcer(definition, name, audit=audit, audit_text=audit_text, shadow=shadow)
        self._by_sentence = stream is not None

    @property
    def name(self) -> str:
        return self._enforcer.name

    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        if self._enforcer.definition.lasting:
            warn_if_forgetful()
        return start_turn(self._enforcer, state, runtime.context)

    @hook_config(can_jump_to=["model", "end"])
    def after_model(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        return after_reply(self._enforcer, state)

    @hook_config(can_jump_to=["tools"])
    def before_model(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        return after_results(self._enforcer, state)

    async def abefore_agent(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        return await run_in_executor(None, self.before_agent, state, runtime)

    async def aafter_model(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        return await run_in_executor(None, self.after_model, state, runtime)

    async def abefore_model(self, state: GuardState, runtime: Runtime[Any]) -> Update:
        return await run_in_executor(None, self.before_model, state, runtime)

    # No model call follows a tool with `return_direct`.
    after_agent, aafter_agent = before_model, abefore_model

    def wrap_model_call(
        self, request: Request, handler: Callable[[Request], Response]
    ) -> ModelCallResult[Any]:
        step = ModelStep(self._enforcer, request, self._by_sentence)
        while step.response is None:
            with step.next_draft() as steered:
                step.written = handler(steered)
            step.settle()
        return step.result()

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> ModelCallResult[Any]:
        step = ModelStep(self._enforcer, request, self._by_sentence)
        while step.response is None:
            with step.next_draft() as steered:
                step.written = await handler(steered)
            await run_in_executor(None, step.settle)
        return step.result()

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        step = ToolStep(self._enforcer, request)
        if step.start():
            with step.running() as allowed:
                step.outcome = handler(allowed)
        return step.finish()

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        step = ToolStep(self._enforcer, request)
        if await run_in_executor(None, step.start):
            with step.running() as allowed:
                step.outcome = await handler(allowed)
        return await run_in_executor(None, step.finish)


def _refuse_beside_a_guard(**options: object) -> None:
    for name, given in options.items():
        if given:
            raise ICEMError(f"'{name}' is for a model. A guard's file says what to read and what to do.")


def _check_streams_by_sentence(definition: Definition) -> None:
    if definition.classifier:
        raise ICEMError(
            'stream="sentences" needs a Guard, since a later sentence can change a model\'s label.'
        )
    for rule in definition.rules_at["reply"]:
        for name, use in literals_of(rule, definition.concepts):
            concept = definition.concepts[name]
            if use.permission and isinstance(concept, TextConcept) and concept.stage == "reply":
                raise ICEMError(
                    f'{definition.path}, line {rule.line}: "{rule.rule}" cannot be used with '
                    f'stream="sentences", since ~{name} is known only when the reply has ended. '
                    "Leave out `stream`, or reword the rule."
                )


def _digest(classifier: Classifier, definition: Definition, shadow: bool) -> str:
    """Differs between the guards of one agent, and is the same after a restart, as a paused thread needs."""
    actions = {**classifier.actions, "": classifier.undecided}
    kinds = sorted((label, action_name(action)) for label, action in actions.items())
    settings: list[object] = [definition.name, kinds, shadow, classifier.context, sorted(definition.lasting)]
    # A thread may stay paused while the owner changes the policy or the wording.
    if shadow or not any(isinstance(final_action(action), Ask) for action in actions.values()):
        settings += [definition.fingerprint, sorted(actions.items())]
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:6]
