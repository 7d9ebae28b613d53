"""LiteLLM's generic guardrail contract. It can pass, rewrite or block, and each action becomes one of those.

Before the LLM is called it sends the whole conversation. Afterwards it sends the answer alone.
"""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field

from icem_guard.errors import ICEMError
from icem_guard.guard.actions import Action, Block, Redact, Steer, final_action, strictness
from icem_guard.guard.concepts.base import StageConcept, Value, unknown
from icem_guard.guard.concepts.facts import Given, Succeeded
from icem_guard.guard.definition import Definition, read_given
from icem_guard.guard.messages import read_messages, role_of
from icem_guard.guard.phrases import phrase, steering_note
from icem_guard.guard.scenes import Stage, scenes_of
from icem_guard.guard.texts import content_pieces, rewritten
from icem_guard.guard.transcripts import Transcript
from icem_guard.guard.weighing import Weighing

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

    def __init__(self, definition: Definition, request: GatewayRequest) -> None:
        self._definition, self._request = definition, request
        self.given = _given(definition, request.additional_provider_specific_params or {})
        texts, history = request.texts or [], request.structured_messages or []
        if request.input_type == "request":
            # An embedding or a plain completion has texts and no messages.
            self._rows = history or [{"role": "user", "content": text} for text in texts]
            self._weighings = self._of_request(Transcript(read_messages(self._rows)))
        else:
            self._rows = [{"role": "assistant", "content": text} for text in texts]
            if request.tool_calls:
                last = self._rows.pop() if self._rows else {"role": "assistant"}
                self._rows.append({**last, "tool_calls": request.tool_calls})
            self._weighings = self._of_response(history)
        self._is_conversation = bool(history) and request.input_type == "request"
        self._turn, self._first_new = _turn_and_news(self._rows) if self._is_conversation else (0, 0)
        self.new = [each for at, own in self._weighings.items() if at >= self._first_new for each in own]

    def on_record(self) -> list[Weighing]:
        """What is new, and each earlier message that is withheld."""
        withheld = (own for place, own in self._weighings.items() if self._is_withheld(place))
        return [*(each for own in withheld for each in own), *self.new]

    def answer(self) -> GatewayAnswer:
        if stopping := _stopping(self.new):
            action, stage = max(stopping, key=lambda pair: strictness(pair[0]))
            ending = final_action(action)
            own_words = ending.message if isinstance(ending, Block) else None
            return GatewayAnswer(action="BLOCKED", blocked_reason=own_words or phrase(f"blocked_{stage}"))
        rows = [self._shown(place, row) for place, row in enumerate(self._rows)]
        notes = self._steering()
        if rows == self._rows and not notes:
            return GatewayAnswer(action="NONE")
        return GatewayAnswer(
            action="GUARDRAIL_INTERVENED",
            texts=self._texts_of(rows),
            structured_messages=_with_notes(rows, notes) if self._is_conversation else None,
        )

    def _of_request(self, messages: Transcript) -> dict[int, list[Weighing]]:
        """The client never sees a rewrite, so it sends each earlier message again as it was written."""
        return {
            place: [Weighing(self._definition, scene, self.given) for scene in scenes_of(messages, place)]
            for place, message in enumerate(messages)
            if message.role in ("user", "tool")
        }

    def _of_response(self, history: Sequence[Row]) -> dict[int, list[Weighing]]:
        """Each text is another choice, so none is the history of the next."""
        earlier = Transcript(read_messages(history))
        weigh = Weighing if history else _WithoutHistory
        return {
            place: [
                weigh(self._definition, scene, self.given)
                for scene in scenes_of(earlier.continued([message]), len(earlier))
            ]
            for place, message in enumerate(read_messages(self._rows))
        }

    def _is_withheld(self, place: int) -> bool:
        """A client may keep a message that was refused. Refusing it again would end the conversation."""
        return place < self._first_new and bool(_stopping(self._weighings.get(place, [])))

    def _shown(self, place: int, row: Row) -> Row:
        if self._is_withheld(place):
            withheld = "withheld_input" if role_of(row) == "user" else "blocked_tool_result"
            return {**row, "content": phrase(withheld)}
        if (weighings := self._weighings.get(place)) and (edits := weighings[0].edits):
            return {**row, "content": rewritten(row["content"], content_pieces(row["content"]), edits)}
        return row

    def _steering(self) -> list[str]:
        """A note lasts for the turn, through all of its tool calls."""
        notes = (
            steering_note(fired.stage, finding.reason, fired.action.instruction)
            for place, weighings in self._weighings.items()
            if place >= self._turn
            for weighing in weighings
            for fired, finding in zip(weighing.fired, weighing.findings, strict=True)
            if isinstance(fired.action, Steer)
        )
        return list(dict.fromkeys(notes))

    def _texts_of(self, rows: Sequence[Row]) -> list[str]:
        """`texts` repeats each piece of each message, and is all that a response's rewrite can use."""
        changed: dict[str, str] = {}
        for before, after in zip(self._rows, rows, strict=True):
            if after is not before:
                by_keys = {piece.keys: piece.text for piece in content_pieces(after["content"])}
                whole = after["content"] if isinstance(after["content"], str) else ""
                for piece in content_pieces(before.get("content")):
                    if (text := by_keys.get(piece.keys, whole)) != piece.text:
                        changed[piece.text] = text
        return [changed.get(text, text) for text in self._request.texts or []]


class _WithoutHistory(Weighing):
    """What only earlier messages could tell is unknown, and not false: a rule that needs it fails closed."""

    def value(self, name: str) -> Value:
        if name not in self.values and not super().value(name).truth and self._looks_back(name):
            self.values[name] = unknown("the gateway sends no conversation with a response")
        return self.values[name]

    def _looks_back(self, name: str) -> bool:
        concept = self._concepts[name]
        if isinstance(concept, StageConcept):
            return concept.ever or self.scene.meant(concept.stage) is None
        return isinstance(concept, Succeeded)


def _turn_and_news(rows: Sequence[Row]) -> tuple[int, int]:
    """Where the user last spoke, and where the messages begin that the LLM has not answered."""
    roles = list(map(role_of, rows))
    turn = max((place for place, role in enumerate(roles) if role == "user"), default=0)
    first_new = max((place for place, role in enumerate(roles) if role in ("user", "tool")), default=0)
    while first_new > turn and roles[first_new - 1] != "assistant":
        first_new -= 1
    return turn, first_new


def _stopping(weighings: Sequence[Weighing]) -> list[tuple[Action, Stage]]:
    fired = (rule for weighing in weighings for rule in weighing.fired)
    return [(rule.action, rule.stage) for rule in fired if not isinstance(rule.action, _POSSIBLE[rule.stage])]


def _given(definition: Definition, parameters: Row) -> dict[str, float]:
    given = read_given(parameters.get("concepts"), definition.concepts)
    for name in given:
        # The gateway's own clients can add parameters, and must not be able to switch a reading off.
        if not isinstance(definition.concepts[name], Given):
            raise ICEMError(f"Through the gateway only `given` concepts can be set, and '{name}' is not one.")
    return given


def _with_notes(rows: list[Row], notes: list[str]) -> list[Row]:
    """Many models take only one system message, so the notes join the one that is there."""
    if not notes:
        return rows
    note, first = "\n\n".join(notes), rows[0]
    if role_of(first) != "system":
        return [{"role": "system", "content": note}, *rows]
    if isinstance(content := first.get("content"), list):
        return [{**first, "content": [*content, {"type": "text", "text": note}]}, *rows[1:]]
    return [{**first, "content": f"{content}\n\n{note}" if content else note}, *rows[1:]]
