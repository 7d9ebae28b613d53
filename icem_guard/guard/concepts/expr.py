"""A fact about calls, results and the application's values, as an expression."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import regex
from pydantic import Field

from icem_guard.guard.concepts.base import Concept, Fact, Loading, Use, Value
from icem_guard.guard.concepts.cel import (
    VARIABLES,
    Chain,
    Expression,
    Expressions,
    Failure,
    call_fields,
    for_cel,
)
from icem_guard.guard.conversation.history import Step, key_in
from icem_guard.guard.conversation.messages import Message, Stage
from icem_guard.guard.conversation.scenes import Scene
from icem_guard.guard.definition.fields import Text, blamed_on
from icem_guard.logic.wording import spoken

LONGEST_RESULT = 1_000_000
_CALLS_SHOWN = 5
_STAGES: dict[str, set[Stage]] = {"input": {"input"}, "reply": {"reply"}, "given": set(), "now": set()}
_TEST_OF_CALLS = regex.compile(r"calls\s*\.(?:filter|exists|exists_one)(\((?:[^()]++|(?1))*+\))")


class Variable(NamedTuple):
    """With no value, `lack` says why."""

    value: Any = None
    message: int = 0
    lack: str = ""


class Expr(Concept):
    """The expression is true."""

    expr: Text = Field(description='In CEL, such as: order.status == "pending"')

    _expression: Expression
    _all: Expressions

    def load(self, loading: Loading) -> None:
        super().load(loading)
        with blamed_on("expr"):
            self._all, self._expression = loading.expressions, loading.expressions.compile(self.expr)

    @cached_property
    def chains(self) -> list[Chain]:
        return [chain for chain in self._expression.chains if chain.root in self._all.names]

    @cached_property
    def roots(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(chain.root for chain in self.chains))

    @property
    def cost(self) -> int:
        return int("calls" in self.roots)  # It grows with the conversation.

    @property
    def stages(self) -> set[Stage]:
        return {stage for root in self.roots for stage in _STAGES.get(root, {"tool_call"})}

    @property
    def looks_back(self) -> bool:
        return any(root == "calls" or root not in VARIABLES for root in self.roots)

    def value(self, scene: Scene, use: Use) -> Value:
        found = self._expression.value(self._activation(scene))
        if isinstance(found, bool):
            return Value(found, float(found), lambda: dict.fromkeys(self._facts(scene)))
        return Value(None, 0.0, lambda: dict.fromkeys(self._facts(scene)), self._why(scene, found))

    def _activation(self, scene: Scene) -> Any:
        """CEL converts a value once for each activation, so expressions of the same variables share one."""
        if (key := (self.roots, self._expression.tools)) not in scene.shared:
            variables = {root: self._variable(scene, root) for root in self.roots}
            known = {root: variable.value for root, variable in variables.items() if not variable.lack}
            scene.shared[key] = self._all.environment.Activation(known)
        return scene.shared[key]

    def _variable(self, scene: Scene, name: str) -> Variable:
        tools = self._expression.tools if name in ("call", "calls") else ()
        if (key := (name, tools)) not in scene.shared:
            scene.shared[key] = _looked_up(scene, name, tools, "result" in self._all.words)
        found: Variable = scene.shared[key]
        return found

    def _why(self, scene: Scene, found: object) -> str:
        if not isinstance(found, Failure):
            return "it came to neither true nor false"
        named = regex.search(r'"(.*?)"', found.message)
        if named and "Activation" in found.message and named[1] in self.roots:
            return self._variable(scene, named[1]).lack
        if "budget" in found.message:
            return "it takes more than 10,000 steps"
        if "by zero" in found.message:
            return "it divides by zero"
        if "is not a time" in found.message:
            return "a value is not a time"
        for chain in self.chains:
            variable = self._variable(scene, chain.root)
            if isinstance(variable.value, str) and chain.path != chain.root and chain.root not in _STAGES:
                what = "the arguments are" if chain.root == "call" else "the result is"
                return f"in message {variable.message} {what} not JSON"
            if isinstance(variable.value, list) and chain.path != chain.root:
                return f"in message {variable.message} the result is a list, and has no fields"
            if named and regex.search(rf"\.{regex.escape(named[1])}\b", chain.path):
                subject = "the application gave" if chain.root == "given" else f"the {spoken(chain.root)} has"
                return f"{subject} no '{named[1]}'"
        return (
            f"'{named[1][:40]}' is missing"
            if named and "not found" in found.message
            else "a value is of the wrong type"
        )

    def _facts(self, scene: Scene) -> Iterator[Fact]:
        activation = self._activation(scene)
        for chain in self.chains:
            variable = self._variable(scene, chain.root)
            if chain.root == "calls":
                yield from self._calls(scene, chain)
            elif not isinstance(value := self._all.part(chain.path).value(activation), Failure):
                fields = [name.lstrip("?") for name in chain.path.split(".")[1:] if name != "args"]
                subject = {"now": "the time", "given": "the application", "input": "the user's message"}
                owner = subject.get(chain.root, f"the {spoken(chain.root)}")
                what = f"{owner}'s {spoken(' '.join(fields))}" if fields else owner
                yield Fact(variable.message, f"{what} is {{}}", _spelled(value), chain.root == "given")

    def _calls(self, scene: Scene, chain: Chain) -> Iterator[Fact]:
        """The earlier calls that it picks out, and the number that it makes of them."""
        activation, steps = self._activation(scene), scene.steps
        # A part of an expression may need a name that only the whole binds, and then has no value.
        with suppress(RuntimeError):
            if test := _TEST_OF_CALLS.match(chain.whole):
                places = self._all.part(f"calls.filter{test[1]}.map(c, c.place)").value(activation)
                for place in places[-_CALLS_SHOWN:] if isinstance(places, list) else ():
                    call, source, _, status = steps[place]
                    words = f"{call.name} was called with {{}} ({status})"
                    yield Fact(source.index, words, _spelled(call.arguments))
            if type(number := self._all.part(chain.whole).value(activation)) in (int, float):
                yield Fact(
                    scene.judged.source.index, f"the earlier calls that count come to {_spelled(number)}"
                )


def _looked_up(scene: Scene, name: str, spelled: Sequence[str], with_results: bool) -> Variable:
    judged = scene.judged
    here = judged.source.index
    match name:
        case "call" if judged.call and judged.call.name:
            behind = scene.meant("tool_call") or judged
            return Variable(call_fields(judged.call, spelled), behind.source.index)
        case "call":
            return Variable(lack="no named call is being judged")
        case "result":
            return (
                result_of(judged.source)
                if judged.stage == "tool_result"
                else Variable(lack="no result is being judged")
            )
        case "calls":
            return Variable(
                [_step_fields(*each, spelled, with_results) for each in enumerate(scene.steps)], here
            )
        case "input":
            said = scene.meant("input")
            is_heard = said and (said.source.by_person or said is judged)
            return (
                Variable(for_cel(said.text), said.source.index) if said and is_heard else Variable("", here)
            )
        case "reply":
            last = judged.source if judged.source.role == "assistant" else scene.history.agents_last
            return Variable(for_cel(last.text), last.index) if last else Variable("", here)
        case "given":
            return Variable(for_cel(dict(scene.given.values)), here)
        case "now":
            return Variable(scene.given.now, here)
    if (step := scene.record(name)) and step.result:
        return result_of(step.result)
    tools, key = scene.history.sources[name]
    if key and judged.call and key_in(judged.call.arguments, key) is None:
        return Variable(lack=f"the call has no '{key}' to say which {spoken(name)} it is about")
    which = f"this {spoken(name)}" if key and judged.call else f"the {spoken(name)}"
    return Variable(lack=f"no tool has returned {which}: look it up first with {tools[0]}")


def result_of(message: Message) -> Variable:
    if len(message.text) > LONGEST_RESULT:
        return Variable(
            lack=f"the result in message {message.index} is over the limit of {LONGEST_RESULT:,} characters"
        )
    return Variable(for_cel(message.data), message.index)


def _step_fields(place: int, step: Step, spelled: Sequence[str], with_results: bool) -> dict[str, Any]:
    fields = {**call_fields(step.call, spelled), "status": step.status, "place": place}
    if with_results:
        read = result_of(step.result) if step.result else Variable()
        fields |= {} if read.lack else {"result": read.value}
    return fields


def _spelled(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    spelled = json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
    return regex.sub(r'"(?:[^"\\]|\\.)*+"(*SKIP)(*F)|\.0\b', "", spelled)  # 7.0 was written as 7
