"""A guard's routes."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import Any, NamedTuple

from fastapi import Response
from pydantic import BaseModel, Field

from icem_guard.errors import ICEMError
from icem_guard.guard.concepts.model import ModelConcept
from icem_guard.guard.conversation.history import Part
from icem_guard.guard.definition.definition import Definition
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.audit import Record, stamped
from icem_guard.guard.logs.audit_records import record_of
from icem_guard.guard.logs.tracing import traced_ruling
from icem_guard.guard.ruling.enforcer import Enforcer
from icem_guard.server.batching import Batcher
from icem_guard.server.errors import callers_fault
from icem_guard.server.litellm import Conversations, Exchange, GatewayRequest
from icem_guard.server.metrics import Recorder
from icem_guard.server.reloading import Live

_COST_OF_A_CHECK = 100


class Conversation(BaseModel):
    messages: list[dict[str, Any]] = Field(
        description="Any provider's messages. The last is judged, given the rest.",
        examples=[[{"role": "assistant", "content": "I will refund you today."}]],
    )
    concepts: dict[str, Any] | None = Field(
        default=None,
        description="What only the application knows: concepts, and values for `given`.",
        examples=[{}],
    )
    now: str | None = Field(default=None, description="The time that expressions see.", examples=[None])


class _Decided(NamedTuple):
    answer: BaseModel
    records: Sequence[Record]
    # The label, the rule and the action of each finding, and of each text or call that had none.
    counts: Sequence[tuple[str | None, object, str]]


class _Job(NamedTuple):
    definition: Definition
    parts: Sequence[Part]
    decide: Callable[[], _Decided]
    thread: str | None = None


class GuardRoutes:
    def __init__(self, live: Live[Guard], recorder: Recorder, shadow: bool, trusts_gateway: bool) -> None:
        self._live, self._recorder, self._shadow = live, recorder, shadow
        self._trusts_gateway = trusts_gateway
        self._batcher, self._conversations = Batcher(self._decide), Conversations()

    async def check(self, body: Conversation) -> Response:
        """Judge the last message of a conversation."""
        guard, recorder = self._live.current, self._recorder
        with callers_fault():
            given = guard.definition.given(body.concepts, body.now)
            # A long history or a PDF is slow to read, and must hold up no other request.
            judgements = await asyncio.to_thread(guard.judgements, body.messages, given, self._shadow)

        def decide() -> _Decided:
            rule = partial(guard.ruling, judgements, body.messages)
            ruling = traced_ruling(guard.name, rule, shadow=self._shadow)
            recorded = judgements if recorder.keeps_records else ()
            records = [record_of(each, each.action, recorder.keeps_text) for each in recorded]
            return _Decided(ruling, records, _counts(map(vars, each.findings) for each in judgements))

        # A rule may read the latest message of any stage.
        latest = [part for each in judgements[:1] for part in each.scope.history.latest.values()]
        return await self._answered(
            _Job(guard.definition, [each.scope.judged for each in judgements], decide), latest
        )

    async def litellm(self, body: GatewayRequest) -> Response:
        """LiteLLM's generic guardrail contract."""
        definition, keeps_text = self._live.current.definition, self._recorder.keeps_text
        # The recorder writes a batch's records together.
        enforcer = Enforcer(
            definition, "gateway", audit=lambda record: None, audit_text=keeps_text, shadow=self._shadow
        )
        with callers_fault():
            exchange = await asyncio.to_thread(
                Exchange, enforcer, body, self._conversations, self._trusts_gateway
            )

        def decide() -> _Decided:
            answer, records = exchange.answer(), exchange.records
            return _Decided(answer, records, _counts(record["findings"] for record in records))

        return await self._answered(_Job(definition, exchange.new, decide, body.litellm_trace_id))

    async def _answered(self, job: _Job, also_read: Sequence[Part] = ()) -> Response:
        size = _COST_OF_A_CHECK + sum(len(part.text) for part in (*job.parts, *also_read))
        # A check's span belongs to its own request's trace, whichever request started the batch.
        job = job._replace(decide=partial(copy_context().run, job.decide))
        return Response(await self._batcher(job, size), media_type="application/json")

    def _decide(self, jobs: list[_Job]) -> list[str | Exception]:
        if len(jobs) > 1:
            _read_together(jobs[0].definition, [part for job in jobs for part in job.parts])
        answers: list[str | Exception] = []
        records: list[Record] = []
        counts: list[tuple[str | None, object, str]] = []
        for job in jobs:
            try:
                with callers_fault():
                    decided = job.decide()
                    answers.append(decided.answer.model_dump_json())
            except Exception as error:  # It is that caller's answer, and no other's.
                answers.append(error)
            else:
                records += [stamped(record, job.thread) for record in decided.records]
                counts += decided.counts
        self._recorder.write(records)
        for count in counts:
            self._recorder.count(*count)
        self._recorder.batches.observe(len(jobs))
        return answers


def _counts(findings: Iterable[Iterable[Record]]) -> list[tuple[str | None, object, str]]:
    listed = (
        [(each["label"], each["rule"], "shadow" if each["shadow"] else each["action"]) for each in own]
        for own in findings
    )
    return [count for own in listed for count in own or [(None, None, "pass")]]


def _read_together(definition: Definition, parts: Sequence[Part]) -> None:
    """Each trained model reads a batch's passages in one call, and remembers them for the rules.

    A statement is left until a rule needs it, since it costs a hundred times as much.
    """
    passages: dict[tuple[str, bool, bool], list[str]] = {}
    for concept in definition.concepts.values():
        if not isinstance(concept, ModelConcept):
            continue
        # The rule that needs a text which cannot be read will find that out, and fail closed.
        with suppress(ICEMError):
            for whole, scorer in concept.scorers.items():
                if (key := (concept.stage, whole, scorer.english_only)) not in passages:
                    said = (part.text for part in parts if part.stage == concept.stage)
                    passages[key] = [
                        passage for text in said for passage, _ in concept.passages(text, whole)[0]
                    ]
                scorer.scores(passages[key])
