"""A fact about calls, results and the application's values, as an expression."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import starmap
from typing import Any, NamedTuple

import regex
from pydantic import Field

from icem_guard.guard.concepts.base import Concept, Fact, Loading, Use, Value
from icem_guard.guard.concepts.cel import VARIABLES, call_fields, for_cel
from icem_guard.guard.concepts.cel.expressions import Expression, Expressions
from icem_guard.guard.concepts.cel.program import Failure
from icem_guard.guard.concepts.cel.totals import MISSING, Counted, Totals, value_at
from icem_guard.guard.conversation.history import Step, key_in
from icem_guard.guard.conversation.messages import Message, Stage
from icem_guard.guard.conversation.scope import Scope
from icem_guard.guard.definition.fields import Text, blamed_on
from icem_guard.logic.wording import spoken

LONGEST_RESULT = 1_000_000
_CALLS_SHOWN = 5
_STAGES: dict[str, set[Stage]] = {"input": {"input"}, "reply": {"reply"}, "given": set(), "now": set()}
_OWNERS = {"now": "the time", "given": "the application", "input": "the user's message"}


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
    _totals: Totals

    def load(self, loading: Loading) -> None:
        super().load(loading)
        with blamed_on("expr"):
            self._all, self._expression = loading.expressions, loading.expressions.compile(self.expr)
            self._totals = Totals(self._expression, self._all, self._fields_of)
        self._all.tallies += self._totals.tallies

    @property
    def roots(self) -> tuple[str, ...]:
        return self._expression.roots

    @property
    def cost(self) -> int:
        return int("calls" in self.roots)  # It may grow with the conversation.

    @property
    def stages(self) -> set[Stage]:
        return {stage for root in self.roots for stage in _STAGES.get(root, {"tool_call"})}

    @property
    def looks_back(self) -> bool:
        return any(root == "calls" or root not in VARIABLES for root in self.roots)

    def value(self, scope: Scope, use: Use) -> Value:
        kept = self._totals.kept(scope, self._known(scope)) if self._totals.shortcut else None
        if self._totals.shortcut and kept:
            answers = {"calls": [counted.answer for counted in kept]}
            found = self._totals.shortcut.value(
                self._all.environment.Activation(self._known(scope) | answers)
            )
        else:
            found = self._expression.value(self._activation(scope))

        def facts() -> Iterable[Fact]:
            counts = kept or self._totals.recounted(self._activation(scope))
            of_calls = [fact for counted in counts for fact in _facts_of(scope, counted)]
            return dict.fromkeys([*of_calls, *self._facts(scope)])

        if isinstance(found, bool):
            return Value(found, float(found), facts)
        return Value(None, 0.0, facts, self._why(scope, found))

    def _known(self, scope: Scope) -> dict[str, Any]:
        """Its variables that have a value, but for `calls`."""
        variables = {root: self._variable(scope, root) for root in self.roots if root != "calls"}
        return {root: variable.value for root, variable in variables.items() if not variable.lack}

    def _activation(self, scope: Scope) -> Any:
        """CEL converts a value once for each activation, so expressions of the same variables share one."""
        if (
            key := (self.roots, self._expression.tools, "result" in self._expression.words)
        ) not in scope.shared:
            known = self._known(scope)
            if "calls" in self.roots:
                known["calls"] = list(starmap(self._fields_of, enumerate(scope.steps)))
            scope.shared[key] = self._all.environment.Activation(known)
        return scope.shared[key]

    def _fields_of(self, place: int, step: Step) -> dict[str, Any]:
        fields = {**call_fields(step.call, self._expression.tools), "status": step.status, "place": place}
        if "result" in self._expression.words:
            read = result_of(step.result) if step.result else Variable()
            fields |= {} if read.lack else {"result": read.value}
        return fields

    def _variable(self, scope: Scope, name: str) -> Variable:
        tools = self._expression.tools if name == "call" else ()
        if (key := (name, tools)) not in scope.shared:
            scope.shared[key] = _looked_up(scope, name, tools)
        found: Variable = scope.shared[key]
        return found

    def _why(self, scope: Scope, found: object) -> str:
        if not isinstance(found, Failure):
            return "it came to neither true nor false"
        named = regex.search(r'"(.*?)"', found.message)
        if named and "Activation" in found.message and named[1] in self.roots:
            return self._variable(scope, named[1]).lack
        if "budget" in found.message:
            return "it takes more than 10,000 steps"
        if "by zero" in found.message:
            return "it divides by zero"
        if "is not a time" in found.message:
            return "a value is not a time"
        for root, *fields in self._expression.paths:
            if root == "calls" or not fields:
                continue
            variable = self._variable(scope, root)
            if isinstance(variable.value, str) and root not in _STAGES:
                return f"in message {variable.message} the result is not JSON"
            if isinstance(variable.value, list):
                return f"in message {variable.message} the result is a list, and has no fields"
            if named and named[1] in fields:
                subject = "the application gave" if root == "given" else f"the {spoken(root)} has"
                return f"{subject} no '{named[1]}'"
        return (
            f"'{named[1][:40]}' is missing"
            if named and "not found" in found.message
            else "a value is of the wrong type"
        )

    def _facts(self, scope: Scope) -> Iterator[Fact]:
        known = self._known(scope)
        for root, *fields in self._expression.paths:
            if (value := value_at(known, [root, *fields])) is not MISSING:
                owner = _OWNERS.get(root, f"the {spoken(root)}")
                field = spoken(" ".join(name for name in fields if name != "args"))
                what = f"{owner}'s {field}" if field else owner
                message = self._variable(scope, root).message
                yield Fact(message, f"{what} is {{}}", _spelled(value), root == "given")


def _facts_of(scope: Scope, counted: Counted) -> Iterator[Fact]:
    answer, places = counted
    for place in sorted(places)[-_CALLS_SHOWN:]:
        call, source, _, status = scope.steps[place]
        yield Fact(source.index, f"{call.name} was called with {{}} ({status})", _spelled(call.arguments))
    if type(answer) in (int, float):
        yield Fact(scope.judged.source.index, f"the earlier calls that count come to {_spelled(answer)}")


def _looked_up(scope: Scope, name: str, spelled: Sequence[str]) -> Variable:
    judged = scope.judged
    here = judged.source.index
    match name:
        case "call" if judged.call and judged.call.name:
            behind = scope.meant("tool_call") or judged
            return Variable(call_fields(judged.call, spelled), behind.source.index)
        case "call":
            return Variable(lack="no named call is being judged")
        case "result":
            return (
                result_of(judged.source)
                if judged.stage == "tool_result"
                else Variable(lack="no result is being judged")
            )
        case "input":
            said = scope.meant("input")
            is_heard = said and (said.source.by_person or said is judged)
            if not (said and is_heard):
                return Variable("", here)
            return Variable(for_cel(said.source.own_words), said.source.index)
        case "reply":
            last = judged.source if judged.source.role == "assistant" else scope.history.agents_last
            return Variable(for_cel(last.text), last.index) if last else Variable("", here)
        case "given":
            return Variable(for_cel(dict(scope.given.values)), here)
        case "now":
            return Variable(scope.given.now, here)
    if (step := scope.record(name)) and step.result:
        return result_of(step.result)
    tools, key = scope.history.sources[name]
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


def _spelled(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    spelled = json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
    return regex.sub(r'"(?:[^"\\]|\\.)*+"(*SKIP)(*F)|\.0\b', "", spelled)  # 7.0 was written as 7
