"""Guards each step of the model: the input that it reads, and the reply and the calls that it writes."""

import json
from collections.abc import AsyncIterator, Iterator, Sequence
from copy import copy
from typing import Any

from agents import Handoff, ItemHelpers, Model, ModelResponse, ModelSettings, Tool, Usage
from agents.models.fake_id import FAKE_RESPONSES_ID
from openai.types.responses import (
    Response,
    ResponseCompletedEvent,
    ResponseOutputItemAddedEvent,
    ResponseOutputItemDoneEvent,
    ResponseTextDeltaEvent,
)

from icem_guard.errors import ICEMError
from icem_guard.guard.ruling.actions import Ask
from icem_guard.guard.ruling.enforcer import Decision, Drafts
from icem_guard.integrations.openai_agents.items import Fields, marked, saying, step_of
from icem_guard.integrations.openai_agents.runs import Run, current
from icem_guard.integrations.openai_agents.tools import digest, require_approval

_KEPT_BY_THE_PROVIDER = ("previous_response_id", "conversation_id", "prompt")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class GuardedModel(Model):
    """`own` is the agent's model, or its name."""

    def __init__(self, own: Model | str | None) -> None:
        self.own = own

    async def get_response(self, *arguments: Any, **named: Any) -> ModelResponse:
        step, usage = _Step(*arguments, **named), Usage()
        response = ModelResponse([], usage, None)
        await step.start()
        while step.output is None:
            response = copy(await self._model().get_response(*step.request(), **step.named))
            usage.add(response.usage)
            await step.run.do(step.settle, response.output)
        response.output, response.usage = step.output, usage
        return response

    async def stream_response(self, *arguments: Any, **named: Any) -> AsyncIterator[Any]:
        step = _Step(*arguments, **named)
        await step.start()
        held: list[Any] = []
        end, sent = _empty_ending(), 0
        while step.output is None:
            end, held, is_live = None, [], not step.run.enforcer.holds_back("reply")
            done: list[Any] = []
            event: Any
            async for event in self._model().stream_response(*step.request(), **step.named):
                done += [event.item] if event.type == "response.output_item.done" else []
                # With no rule on replies, text flows until the first call.
                is_live = is_live and getattr(getattr(event, "item", None), "type", "") != "function_call"
                if event.type in _ENDINGS:
                    end = event
                elif is_live or event.type == "error":
                    sent = len(done) if is_live else 0
                    yield event
                else:
                    held.append(event)
            if end is None:  # The runner reports that.
                return
            if end.type == "response.failed":
                yield _ending_with(end, [])
                return
            await step.run.do(step.settle, end.response.output or done)
            if step.output is None and (used := end.response.usage):  # The runner counts only the last draft.
                tokens = used.model_dump(include={"input_tokens", "output_tokens", "total_tokens"})
                step.run.context.usage.add(Usage(requests=1, **tokens))
        opening = [event for event in held if event.type == "response.created"]
        for event in held if step.is_unchanged else [*opening, *_events_of(step.output, sent)]:
            yield event
        yield _ending_with(end, step.output)

    def get_retry_advice(self, request: Any) -> Any:
        return self._model().get_retry_advice(request)

    async def close(self) -> None:
        if isinstance(self.own, Model):
            await self.own.close()

    def _model(self) -> Model:
        config = _run().config
        assert config is not None
        return self.own if isinstance(self.own, Model) else config.model_provider.get_model(self.own)


def _run() -> Run:
    if (run := current.get()) is None or run.config is None:
        raise ICEMError("A guarded agent's model works only under the Runner, with its own agent.")
    return run


class _Step:
    """One step, which may take several drafts. It is over once it has an `output`."""

    def __init__(
        self,
        system_instructions: str | None,
        input: Any,
        model_settings: ModelSettings,
        tools: list[Tool],
        output_schema: Any,
        handoffs: list[Handoff],
        tracing: Any,
        **named: Any,
    ) -> None:
        if kept := next(filter(named.get, _KEPT_BY_THE_PROVIDER), None):
            raise ICEMError(
                f"With {kept}, the provider keeps messages or tools that a guard cannot read. "
                "Use a session, and the agent's own instructions."
            )
        self.run, self.named, self._instructions = _run(), named, system_instructions
        self._items: list[Any] = ItemHelpers.input_to_new_input_list(input)
        self._rest = model_settings, tools, output_schema, handoffs, tracing
        self._tools, self._handoffs = tools, {each.tool_name for each in handoffs}
        # Plain words would not fit the schema, so the runner is given a refusal to report.
        self._refuses = output_schema is not None and not output_schema.is_plain_text()
        self._drafts: Drafts | None = None
        self.output: list[Any] | None = None
        self.is_unchanged = False

    async def start(self) -> None:
        self._items, stopped = await self.run.prepare(self._items)
        if stopped:
            await self.run.do(self._finish, [saying(stopped.says, refuses=self._refuses)])

    def request(self) -> tuple[Any, ...]:
        notes = self.run.enforcer.notes(self.run.thread.memory, self._drafts)
        return "\n\n".join(filter(None, [self._instructions, *notes])) or None, self._items, *self._rest

    def settle(self, draft: Sequence[Any]) -> None:
        thread = self.run.thread
        # A client shows the messages of one step as one reply.
        texts = [
            {
                "role": "assistant",
                "content": [part for item in draft if item.type == "message" for part in item.content],
            }
        ]
        decision = Decision("reply")
        if texts[0]["content"]:
            decision = thread.without_asking(thread.decide("reply", texts, drafts=self._drafts))
        self.run.log(decision.records)
        self._drafts = decision.drafts
        if decision.stops:
            if not decision.drafts:
                self._finish([saying(decision.says, refuses=self._refuses)])
            return
        parts = iter(decision.redacted(texts)[0]["content"])
        shown = [
            item.model_copy(update={"content": [next(parts) for _ in item.content]})
            if item.type == "message"
            else item
            for item in draft
        ]
        self.is_unchanged = not decision.changes
        self._finish(shown)

    def _finish(self, output: list[Any]) -> None:
        run, marks = self.run, {}
        run.unstarted = {}
        places = [at for at, item in enumerate(output) if item.type == "function_call"]
        step = step_of([item for item in output if item.type in ("message", "function_call")])[0]
        for at, call, decision in zip(places, step.calls, run.thread.decide_calls(step), strict=True):
            if decision.call and decision.call.arguments != call.arguments:
                arguments = json.dumps(decision.call.arguments, ensure_ascii=False)
                output[at], self.is_unchanged = output[at].model_copy(update={"arguments": arguments}), False
            decision = run.thread.without_asking(decision) if call.name in self._handoffs else decision
            run.log(decision.records)
            marks[at] = run.verdicts[call.id] = _verdict(decision, output[at].arguments)
            run.unstarted[call.id] = call
        require_approval(self._tools, [output[at] for at in places if "question" in marks[at]])
        own = [at for at, item in enumerate(output) if item.type in ("message", "function_call")]
        mark = run.add_step(step_of(output)) if own else {}
        for at in own:
            share = mark if at == own[-1] else {"step": mark["step"]}
            output[at] = marked(output[at], run.enforcer.name, share | marks.get(at, {}))
        self.output = output


def _verdict(decision: Decision, arguments: str) -> Fields:
    """It goes with the call, so that it holds when a paused run is resumed in another process."""
    judged = {"judged": digest(arguments)}
    if isinstance(decision.action, Ask):
        return judged | {"question": decision.question, "record": decision.records[-1]}
    return judged | ({"says": decision.says} if decision.stops else {})


def _ending_with(event: Any, output: list[Any]) -> Any:
    return event.model_copy(update={"response": event.response.model_copy(update={"output": output})})


def _empty_ending() -> Any:
    response = Response(
        id=FAKE_RESPONSES_ID,
        object="response",
        created_at=0,
        model="",
        output=[],
        tools=[],
        tool_choice="none",
        parallel_tool_calls=False,
    )
    return ResponseCompletedEvent(type="response.completed", sequence_number=0, response=response)


def _events_of(output: Sequence[Any], sent: int) -> Iterator[Any]:
    """For items that are not as the model streamed them."""
    for index, item in enumerate(output[sent:], sent):
        where: Fields = {"output_index": index, "sequence_number": 0}
        yield ResponseOutputItemAddedEvent(type="response.output_item.added", item=item, **where)
        for at, part in enumerate(item.content if item.type == "message" else ()):
            if part.type == "output_text":
                yield ResponseTextDeltaEvent(
                    type="response.output_text.delta",
                    item_id=item.id,
                    content_index=at,
                    delta=part.text,
                    logprobs=[],
                    **where,
                )
        yield ResponseOutputItemDoneEvent(type="response.output_item.done", item=item, **where)
