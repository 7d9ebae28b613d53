"""A guard's routes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from fastapi import Response
from pydantic import BaseModel, Field

from icem_guard.errors import ICEMError
from icem_guard.guard.actions import action_name, strictness
from icem_guard.guard.audit import Record, stamped
from icem_guard.guard.concepts.textual import Scored
from icem_guard.guard.definition import Definition, read_given
from icem_guard.guard.guard import Guard, ruling_of
from icem_guard.guard.messages import read_messages
from icem_guard.guard.rule_judge import record_of
from icem_guard.guard.scenes import Part, scenes_of
from icem_guard.guard.snapshots import snapshot
from icem_guard.guard.transcripts import Transcript
from icem_guard.guard.weighing import Weighing
from icem_guard.server.batching import Batcher
from icem_guard.server.errors import callers_fault
from icem_guard.server.ledger import Ledger
from icem_guard.server.litellm import Exchange, GatewayRequest
from icem_guard.server.reloading import Live

_COST_OF_A_CHECK = 100


class Conversation(BaseModel):
    messages: list[dict[str, Any]] = Field(
        description="OpenAI-style messages. The last is judged, given the rest.",
        examples=[[{"role": "assistant", "content": "I will refund you today."}]],
    )
    concepts: dict[str, Any] | None = Field(
        default=None, description="What only the application knows: true, false or a score.", examples=[{}]
    )


class _Job(NamedTuple):
    definition: Definition
    given: dict[str, float]
    # A weighing reads nothing until it is asked.
    weighings: Sequence[Weighing]
    answer: Callable[[], BaseModel]
    on_record: Callable[[], Sequence[Weighing]]
    thread: str | None = None


class Checking:
    def __init__(self, live: Live[Guard], ledger: Ledger) -> None:
        self._live, self._ledger = live, ledger
        self._batcher = Batcher(self._decide)

    async def check(self, body: Conversation) -> Response:
        """Judge the last message of a conversation."""
        definition = self._live.current.definition
        with callers_fault():
            given = read_given(body.concepts, definition.concepts)
            if not (messages := Transcript(read_messages(body.messages))):
                raise ICEMError("'messages' is empty, so there is nothing to judge.")
        last = len(messages) - 1
        weighings = [Weighing(definition, scene, given) for scene in scenes_of(messages, last)]
        answer = partial(ruling_of, weighings, messages, last, given)
        return await self._answered(_Job(definition, given, weighings, answer, lambda: weighings))

    async def litellm(self, body: GatewayRequest) -> Response:
        """LiteLLM's generic guardrail contract."""
        definition = self._live.current.definition
        with callers_fault():
            exchange = Exchange(definition, body)
        thread = body.litellm_trace_id
        return await self._answered(
            _Job(definition, exchange.given, exchange.new, exchange.answer, exchange.on_record, thread)
        )

    async def _answered(self, job: _Job) -> Response:
        size = _COST_OF_A_CHECK + sum(len(weighing.scene.judged.said) for weighing in job.weighings)
        return Response(await self._batcher(job, size), media_type="application/json")

    def _decide(self, jobs: list[_Job]) -> list[str | Exception]:
        if len(jobs) > 1:
            _read_together(jobs[0].definition, [each.scene.judged for job in jobs for each in job.weighings])
        answers: list[str | Exception] = []
        records: list[Record] = []
        decided: list[Weighing] = []
        for job in jobs:
            try:
                with callers_fault():
                    answer = job.answer().model_dump_json()
                    records += list(self._lines(job)) if self._ledger.keeps_records else []
            except Exception as error:  # It is that caller's answer, and no other's.
                answers.append(error)
            else:
                answers.append(answer)
                decided += job.on_record()
        self._ledger.write(records)
        for weighing in decided:
            for finding in weighing.findings:
                self._ledger.count(finding.label, finding.rule, finding.action)
            if not weighing.findings:
                self._ledger.count(None, None, "pass")
        self._ledger.batches.observe(len(jobs))
        return answers

    def _lines(self, job: _Job) -> Iterator[Record]:
        """As the middleware writes them, so that `replay` reads both."""
        for weighing in job.on_record():
            pairs = zip((rule.action for rule in weighing.fired), weighing.findings, strict=True)
            ranked = sorted(pairs, key=lambda pair: -strictness(pair[0]))
            record = record_of(job.definition, weighing, [finding for _, finding in ranked])
            if self._ledger.keeps_text:
                record |= snapshot(job.definition, weighing, job.given) | {"retried": []}
            action = action_name(ranked[0][0] if ranked else None)
            yield stamped(record | {"action": action, "shadow": False, "failed": False}, job.thread)


def _read_together(definition: Definition, parts: Sequence[Part]) -> None:
    """Each trained model reads a batch's passages in one call, and remembers them for the rules.

    A statement is left until a rule needs it, since it costs a hundred times as much.
    """
    passages: dict[tuple[str, bool, bool], list[str]] = {}
    for concept in definition.concepts.values():
        if type(concept) is not Scored:
            continue
        # The rule that needs a text which cannot be read will find that out, and fail closed.
        with suppress(ICEMError):
            key = (concept.stage, concept.whole, concept.scorer.english_only)
            if key not in passages:
                said = (part.said for part in parts if part.stage == concept.stage)
                passages[key] = [passage for text in said for passage, _ in concept.passages(text)[0]]
            concept.scorer.scores(passages[key])
