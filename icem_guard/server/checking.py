"""A guard's routes."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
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
from icem_guard.guard.logs.records import record_of
from icem_guard.guard.ruling.judgement import Judgement
from icem_guard.server.batching import Batcher
from icem_guard.server.errors import callers_fault
from icem_guard.server.litellm import Exchange, GatewayRequest
from icem_guard.server.metrics import Recorder
from icem_guard.server.reloading import Live

_COST_OF_A_CHECK = 100
_READ_AT_ONCE = 20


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


class _Job(NamedTuple):
    # A judgement reads nothing until it is asked.
    judgements: Sequence[Judgement]
    answer: Callable[[], BaseModel]
    on_record: Callable[[], Sequence[Judgement]]
    thread: str | None = None


class Checking:
    def __init__(self, live: Live[Guard], recorder: Recorder, shadow: bool) -> None:
        self._live, self._recorder, self._shadow = live, recorder, shadow
        self._batcher = Batcher(self._decide)

    async def check(self, body: Conversation) -> Response:
        """Judge the last message of a conversation."""
        guard = self._live.current
        with callers_fault():
            given = guard.definition.given(body.concepts, body.now)
            read = partial(guard.judgements, body.messages, given, self._shadow)
            # A long history is read in a thread, so that it holds up no other request.
            judgements = read() if len(body.messages) <= _READ_AT_ONCE else await asyncio.to_thread(read)
        return await self._answered(
            _Job(judgements, partial(guard.ruling, judgements, body.messages), lambda: judgements)
        )

    async def litellm(self, body: GatewayRequest) -> Response:
        """LiteLLM's generic guardrail contract."""
        with callers_fault():
            exchange = await asyncio.to_thread(Exchange, self._live.current.definition, body, self._shadow)
        return await self._answered(
            _Job(exchange.new, exchange.answer, exchange.on_record, body.litellm_trace_id)
        )

    async def _answered(self, job: _Job) -> Response:
        # A rule may read the latest message of any stage.
        parts = [part for each in job.judgements[:1] for part in each.scene.history.latest.values()]
        parts += [each.scene.judged for each in job.judgements]
        size = _COST_OF_A_CHECK + sum(len(part.text) for part in parts)
        return Response(await self._batcher(job, size), media_type="application/json")

    def _decide(self, jobs: list[_Job]) -> list[str | Exception]:
        if len(jobs) > 1 and (judgements := [each for job in jobs for each in job.judgements]):
            _read_together(judgements[0].definition, [each.scene.judged for each in judgements])
        answers: list[str | Exception] = []
        records: list[Record] = []
        decided: list[Judgement] = []
        for job in jobs:
            try:
                with callers_fault():
                    answer, kept = job.answer().model_dump_json(), job.on_record()
                    for each in kept if self._recorder.keeps_records else ():
                        records.append(
                            stamped(record_of(each, each.action, self._recorder.keeps_text), job.thread)
                        )
            except Exception as error:  # It is that caller's answer, and no other's.
                answers.append(error)
            else:
                answers.append(answer)
                decided += kept
        self._recorder.write(records)
        for each in decided:
            for finding in each.findings:
                self._recorder.count(
                    finding.label, finding.rule, "shadow" if finding.shadow else finding.action
                )
            if not each.findings:
                self._recorder.count(None, None, "pass")
        self._recorder.batches.observe(len(jobs))
        return answers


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
