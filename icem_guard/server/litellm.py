"""LiteLLM's generic guardrail contract. It can pass, rewrite or block, and each action becomes one of those.

Before the LLM is called it sends the whole conversation. Afterwards it sends the answer alone.
"""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field

from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.given import GivenConcept
from icem_guard.guard.conversation.history import History
from icem_guard.guard.conversation.messages import Message, Stage
from icem_guard.guard.conversation.reader import read_message, read_messages
from icem_guard.guard.conversation.scenes import Given, scenes_of
from icem_guard.guard.definition.definition import Definition
from icem_guard.guard.ruling.actions import Action, Block, Redact, Steer, final_action, strictness
from icem_guard.guard.ruling.judgement import Judgement
from icem_guard.guard.ruling.phrases import phrase, steering_note
from icem_guard.guard.ruling.redaction import changes_to, with_changes

Row = dict[str, Any]

# What the contract can carry out. The LLM has finished by a response, and a call's arguments cannot change.
_POSSIBLE: dict[Stage, tuple[type[Action], ...]] = {
    "input": (Steer, Redact),
    "tool_result": (Steer, Redact),
    "reply": (Redact,),
    "tool_call": (),
}


class GatewayRequest(BaseModel):
    input_type: Literal["request", "response"]
    texts: list[str] | None = Field(default=None, examples=[["Fix this by Friday or I will sue you."]])
    structured_messages: list[Row] | None = Field(default=None, examples=[None])
    tool_calls: list[Row] | None = Field(default=None, examples=[None])
    litellm_trace_id: str | None = None
    additional_provider_specific_params: Row | None = Field(default=None, examples=[None])


class GatewayAnswer(BaseModel):
    action: Literal["NONE", "GUARDRAIL_INTERVENED", "BLOCKED"]
    blocked_reason: str | None = None
    texts: list[str] | None = None
    structured_messages: list[Row] | None = None


class Exchange:
    """One call from the gateway. `new` has what is judged for the first time."""

    def __init__(self, definition: Definition, request: GatewayRequest, shadow: bool) -> None:
        self._definition, self._request, self._shadow = definition, request, shadow
        self._given = _given(definition, request.additional_provider_specific_params or {})
        texts, history = request.texts or [], request.structured_messages or []
        self._judgements: dict[int, list[Judgement]] = {}
        if request.input_type == "request":
            # An embedding or a plain completion has texts and no messages.
            self._rows = history or [{"role": "user", "content": text} for text in texts]
            # The client never sees a rewrite, so it sends each earlier message again as it was written.
            self._judge(definition.history(), messages := read_messages(self._rows), ("input", "tool_result"))
        else:
            self._rows = [{"role": "assistant", "content": text} for text in texts]
            if request.tool_calls:
                last = self._rows.pop() if self._rows else {"role": "assistant"}
                self._rows.append({**last, "tool_calls": request.tool_calls})
            earlier = definition.history(is_partial=not history).continued(messages := read_messages(history))
            for place, row in enumerate(
                self._rows
            ):  # Each is another choice, so none is the history of the next.
                self._judge(earlier, read_message(row, place), ("reply", "tool_call"))
        self._is_conversation = bool(history) and request.input_type == "request"
        self._turn, self._first_new = _turn_and_news(messages) if self._is_conversation else (0, 0)
        self.new = [each for at, own in self._judgements.items() if at >= self._first_new for each in own]

    def on_record(self) -> list[Judgement]:
        """What is new, and each earlier message that is withheld."""
        withheld = (own for place, own in self._judgements.items() if self._is_withheld(place))
        return [*(each for own in withheld for each in own), *self.new]

    def answer(self) -> GatewayAnswer:
        if stopping := _stopping(self.new):
            action, stage = max(stopping, key=lambda pair: strictness(pair[0]))
            ending = final_action(action)
            own_words = ending.message if isinstance(ending, Block) else None
            return GatewayAnswer(action="BLOCKED", blocked_reason=own_words or phrase(f"blocked_{stage}"))
        changes = [self._changes(place) for place in range(len(self._rows))]
        notes = self._steering()
        if not any(changes) and not notes:
            return GatewayAnswer(action="NONE")
        rows = list(map(with_changes, self._rows, changes))
        # `texts` repeats each piece of each message, and is all that a response's rewrite can use.
        changed = {
            piece.text: own[piece.keys]
            for place, own in enumerate(changes)
            for each in self._judgements.get(place, [])
            for piece in each.scene.judged.source.pieces
            if isinstance(own.get(piece.keys or ()), str)
        }
        return GatewayAnswer(
            action="GUARDRAIL_INTERVENED",
            texts=[changed.get(text, text) for text in self._request.texts or []],
            structured_messages=_with_notes(rows, notes) if self._is_conversation else None,
        )

    def _judge(self, history: History, messages: Sequence[Message], stages: Sequence[Stage]) -> None:
        for scene in scenes_of(history, messages, self._given):
            if scene.judged.stage in stages:
                judgement = Judgement(self._definition, scene, self._shadow)
                self._judgements.setdefault(scene.judged.source.index, []).append(judgement)

    def _is_withheld(self, place: int) -> bool:
        """A client may keep a message that was refused. Refusing it again would end the conversation."""
        return place < self._first_new and bool(_stopping(self._judgements.get(place, [])))

    def _changes(self, place: int) -> dict[Any, Any]:
        changes: dict[Any, Any] = {}
        for each in self._judgements.get(place, []):
            part = each.scene.judged
            if self._is_withheld(place):
                notice = phrase("withheld_input" if part.stage == "input" else "blocked_tool_result")
                changes |= {piece.keys: notice for piece in part.pieces}
            else:
                changes |= changes_to(part.pieces, each.edits)
        return changes

    def _steering(self) -> list[str]:
        """A note lasts for the turn, through all of its tool calls."""
        notes = (
            steering_note(fired.stage, finding.reason, fired.action.instruction)
            for place, judgements in self._judgements.items()
            if place >= self._turn
            for each in judgements
            for fired, finding in zip(each.fired, each.findings, strict=True)
            if isinstance(fired.action, Steer) and not finding.shadow
        )
        return list(dict.fromkeys(notes))


def _turn_and_news(messages: Sequence[Message]) -> tuple[int, int]:
    """Where the user last spoke, and where the messages begin that the LLM has not answered."""
    roles = list({message.index: message.role for message in messages}.values())
    turn = max((place for place, role in enumerate(roles) if role == "user"), default=0)
    first_new = max((place for place, role in enumerate(roles) if role in ("user", "tool")), default=0)
    while first_new > turn and roles[first_new - 1] != "assistant":
        first_new -= 1
    return turn, first_new


def _stopping(judgements: Sequence[Judgement]) -> list[tuple[Action, Stage]]:
    fired = (rule for each in judgements if not each.shadow for rule in each.fired if not rule.shadow)
    return [(rule.action, rule.stage) for rule in fired if not isinstance(rule.action, _POSSIBLE[rule.stage])]


def _given(definition: Definition, parameters: Row) -> Given:
    given = definition.given(parameters.get("concepts"))
    for name in given.scores:
        # The gateway's own clients can add parameters, and must not be able to switch a reading off.
        if not isinstance(definition.concepts[name], GivenConcept):
            raise ICEMError(f"Through the gateway only `given` concepts can be set, and '{name}' is not one.")
    return given


def _with_notes(rows: list[Row], notes: list[str]) -> list[Row]:
    """Many models take only one system message, so the notes join the one that is there."""
    if not notes:
        return rows
    note, first = "\n\n".join(notes), rows[0]
    if read_message(first)[0].role != "system":
        return [{"role": "system", "content": note}, *rows]
    if isinstance(content := first.get("content"), list):
        return [{**first, "content": [*content, {"type": "text", "text": note}]}, *rows[1:]]
    return [{**first, "content": f"{content}\n\n{note}" if content else note}, *rows[1:]]
