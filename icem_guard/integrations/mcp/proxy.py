"""Judges tool calls and their results, and passes every other message on as it is."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias
from uuid import uuid4

from cachetools import LRUCache
from mcp import types

from icem_guard.errors import ICEMError
from icem_guard.guard.conversation.messages import Call, Message
from icem_guard.guard.conversation.reader import read_message
from icem_guard.guard.definition.definition import Definition
from icem_guard.guard.ruling.actions import Ask, Block
from icem_guard.guard.ruling.enforcer import Decision, Enforcer
from icem_guard.guard.ruling.thread import Thread
from icem_guard.integrations.mcp import results

logger = logging.getLogger(__name__)

Send: TypeAlias = Callable[[types.JSONRPCMessage], None]

_CALL = "tools/call"
_OURS = "icem-guard/"
_QUESTIONS_KEPT = 256


def check_fits(definition: Definition) -> None:
    rules = [rule for rule in definition.rules if definition.stages_read_by(rule) & {"input", "reply"}]
    if rules:
        named = "".join(f"\n  line {rule.line}: {rule.rule}" for rule in rules)
        raise ICEMError(
            f"An MCP proxy sees no user's message and no reply, and these rules of {definition.path} need "
            f"them. Take them out, or guard the agent itself.{named}"
        )


@dataclass
class _Request:
    """One that the server has not answered."""

    message: types.JSONRPCRequest
    call: Call | None
    timer: asyncio.TimerHandle | None = None


class _Question(NamedTuple):
    request: types.JSONRPCRequest
    decision: Decision
    # Takes the request that the client now waits on, and whether the person said yes.
    resume: Callable[[types.JSONRPCRequest, bool], None]


class Proxy:
    """`seconds` is how long the server may leave a request with no answer and no sign of progress."""

    def __init__(self, enforcer: Enforcer, to_client: Send, to_server: Send, seconds: float) -> None:
        self._enforcer, self._seconds = enforcer, seconds
        self._to_client, self._to_server = to_client, to_server
        self._thread, self._id = Thread(enforcer, forgets=True), uuid4().hex
        self._waiting: dict[object, _Request] = {}
        self._questions: LRUCache[object, _Question] = LRUCache(_QUESTIONS_KEPT)
        self._capabilities: Any = {}

    def from_client(self, message: types.JSONRPCMessage) -> None:
        if isinstance(message, types.JSONRPCRequest):
            self._request(message)
        elif isinstance(message, types.JSONRPCNotification):
            if message.method == "notifications/cancelled":
                self._cancel((message.params or {}).get("requestId"))
            if message.method != _CALL:  # With no id, its result could not be judged.
                self._to_server(message)
        elif not str(message.id).startswith(_OURS):
            self._to_server(message)
        elif question := self._questions.pop(message.id, None):
            self._answered(question, question.request, getattr(message, "result", None))

    def from_server(self, message: types.JSONRPCMessage | Exception) -> None:
        if isinstance(message, Exception):  # It may have been any call's result.
            logger.warning(why := "The server sent a message that is not MCP.")
            self.fail_all(why, calls_only=True)
        elif isinstance(message, types.JSONRPCRequest | types.JSONRPCNotification):
            self._extend_for(message)
            self._to_client(message)
        elif (waiting := self._take(message.id)) is None:
            logger.warning("The server answered a request that is not waiting. The answer was dropped.")
        elif waiting.call:
            self._result(waiting.message, waiting.call, message)
        else:
            if waiting.message.method == "initialize":
                self._capabilities = (waiting.message.params or {}).get("capabilities")
            self._to_client(message)

    def fail_all(self, why: str, *, calls_only: bool = False) -> None:
        for id in [id for id, each in self._waiting.items() if each.call or not calls_only]:
            self._fail(id, types.INTERNAL_ERROR, why)

    def _request(self, request: types.JSONRPCRequest) -> None:
        params = request.params or {}
        state = params.get("requestState")
        if request.id in self._waiting:
            self._refuse(request, "A request with this id is still waiting.")
        elif request.method != _CALL:
            self._forward(request)
        elif not isinstance(params.get("name"), str) or not isinstance(params.get("arguments"), dict | None):
            self._refuse(request, "A call needs its tool's name, and its arguments as an object.")
        elif params.get("task") is not None:
            self._refuse(request, "A guarded server cannot run a call as a task. Call it directly.")
        elif not str(state).startswith(_OURS):
            self._call(request)
        elif (question := self._questions.pop(state, None)) and results.is_same(question.request, request):
            answers = params.get("inputResponses")
            self._answered(question, request, answers.get(state) if isinstance(answers, dict) else None)
        else:
            self._refuse(request, "That answer is not to a question about this call.")

    def _call(self, request: types.JSONRPCRequest, approved: Decision | None = None) -> None:
        params = request.params or {}
        try:  # A client may use an id again once it has its answer, so the call gets one of its own.
            call = Call.of(params["name"], params.get("arguments"), uuid4().hex)
        except RecursionError:
            return self._refuse(request, "The arguments are nested too deeply.")
        (decision,) = self._thread.decide_calls(Message("assistant", calls=[call]))
        # Other calls may have run while the person thought, so an approved call is judged again.
        if isinstance(decision.action, Ask) and approved and approved.reason == decision.reason:
            decision = replace(decision, action=None, records=())
        if isinstance(decision.action, Ask) and results.can_ask(request, self._capabilities):

            def resume(latest: types.JSONRPCRequest, is_approved: bool) -> None:
                if is_approved:
                    self._call(request.model_copy(update={"id": latest.id}), decision)
                else:
                    self._thread.add([Message("assistant", calls=[call])])
                    self._stop(latest, call, self._enforcer.blocked(decision))

            return self._ask(_Question(request, decision, resume))
        decision = self._logged(decision)
        ran = decision.call or call
        self._thread.add([Message("assistant", calls=[ran])])
        if decision.stops:
            return self._stop(request, call, decision)
        if ran.arguments != call.arguments:
            request = request.model_copy(update={"params": {**params, "arguments": ran.arguments}})
        return self._forward(request, ran)

    def _result(self, request: types.JSONRPCRequest, call: Call, answer: Any) -> None:
        result = results.result_in(answer)
        if result is None or result.get("resultType") == "input_required":
            # After the server's own question, the client calls again. Any other may have had its effect.
            if result:
                self._thread.add([Message("tool", call_id=call.id, failed=True)])
                return self._to_client(answer)
            return self._refuse(request, "The server's answer is not a tool's result.", types.INTERNAL_ERROR)
        judged = results.as_message(result, call)
        decision = self._thread.decide("tool_result", [judged], call=call)

        def deliver(latest: types.JSONRPCRequest, is_allowed: bool) -> None:
            if not is_allowed:
                stopped = self._enforcer.blocked(decision) if decision.question else decision
                return self._stop(latest, call, stopped)
            (shown,) = decision.redacted([judged])
            self._thread.add(read_message(shown))
            notes = self._enforcer.notes(self._thread.memory)
            # No user speaks here, so notes and tries last until a call goes through.
            self._thread.new_turn()
            if not notes and not decision.changes:
                return self._to_client(answer.model_copy(update={"id": latest.id}))
            return self._respond(latest, results.with_notes(results.as_shown(result, shown), notes))

        if isinstance(decision.action, Ask) and results.can_ask(request, self._capabilities):
            return self._ask(_Question(request, decision, deliver))
        decision = self._logged(decision)
        return deliver(request, not decision.stops)

    def _ask(self, question: _Question) -> None:
        self._enforcer.log(question.decision.records, self._id)
        self._questions[key := _OURS + uuid4().hex] = question
        asking = results.elicitation(question.decision)
        if results.is_modern(question.request):  # There a server asks in its answer, and is called again.
            needs = {"resultType": "input_required", "inputRequests": {key: asking}, "requestState": key}
            self._respond(question.request, needs)
        else:
            self._to_client(types.JSONRPCRequest(jsonrpc="2.0", id=key, **asking))

    def _answered(self, question: _Question, request: types.JSONRPCRequest, answer: object) -> None:
        is_approved = isinstance(answer, dict) and answer.get("action") == "accept"
        record = {**question.decision.records[-1], "action": "approve" if is_approved else "reject"}
        self._enforcer.log([record], self._id)
        question.resume(request, is_approved)

    def _logged(self, decision: Decision) -> Decision:
        decision = self._thread.without_asking(decision)
        self._enforcer.log(decision.records, self._id)
        return decision

    def _stop(self, request: types.JSONRPCRequest, call: Call, decision: Decision) -> None:
        self._thread.add([Message("tool", call_id=call.id, failed=True)])
        # A retry's note has the rule already.
        words = f"{decision.says} {decision.reason}" if isinstance(decision.action, Block) else decision.says
        self._respond(request, {"content": [{"type": "text", "text": words.strip()}], "isError": True})

    def _forward(self, request: types.JSONRPCRequest, call: Call | None = None) -> None:
        self._waiting[request.id] = _Request(request, call)
        if request.method != "subscriptions/listen":  # It is answered only when it ends.
            self._start_timer(request.id)
        self._to_server(request)

    def _start_timer(self, id: object) -> None:
        waiting, why = self._waiting[id], f"The server gave no answer in {self._seconds:g} seconds."
        if waiting.timer:
            waiting.timer.cancel()

        def give_up() -> None:
            self._fail(id, types.REQUEST_TIMEOUT, why)
            cancelled = {"method": "notifications/cancelled", "params": {"requestId": id}}
            self._to_server(types.JSONRPCNotification.model_validate({"jsonrpc": "2.0", **cancelled}))

        waiting.timer = asyncio.get_running_loop().call_later(self._seconds, give_up)

    def _extend_for(self, message: types.JSONRPCRequest | types.JSONRPCNotification) -> None:
        token = (message.params or {}).get("progressToken")
        for id, each in self._waiting.items() if token is not None else ():
            if each.timer and results.meta_of(each.message).get("progressToken") == token:
                self._start_timer(id)

    def _cancel(self, id: object) -> None:
        """A call that was sent stays pending, since it may have had its effect."""
        if isinstance(id, str | int):
            self._take(id)
        for key in [key for key, question in self._questions.items() if question.request.id == id]:
            del self._questions[key]

    def _take(self, id: object) -> _Request | None:
        waiting = self._waiting.pop(id, None)
        if waiting and waiting.timer:
            waiting.timer.cancel()
        return waiting

    def _fail(self, id: object, code: int, why: str) -> None:
        if waiting := self._take(id):
            self._refuse(waiting.message, why, code)

    def _respond(self, request: types.JSONRPCRequest, result: results.Fields) -> None:
        result = {"resultType": "complete", **result} if results.is_modern(request) else result
        self._to_client(types.JSONRPCResponse(jsonrpc="2.0", id=request.id, result=result))

    def _refuse(self, request: types.JSONRPCRequest, why: str, code: int = types.INVALID_PARAMS) -> None:
        error = types.ErrorData(code=code, message=why)
        self._to_client(types.JSONRPCError(jsonrpc="2.0", id=request.id, error=error))
