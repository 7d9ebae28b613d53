"""ICEMChain: a text goes in, a rule decides, and an LLM explains and replies by that rule."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from os import PathLike
from queue import SimpleQueue
from threading import Event
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig, RunnableSerializable
from langchain_core.runnables.config import ContextThreadPoolExecutor, run_in_executor
from pydantic import (
    BaseModel,
    ConfigDict,
    NonNegativeInt,
    PositiveInt,
    PrivateAttr,
    ValidationError,
    create_model,
)

from icem_guard.compute.devices import choose_device
from icem_guard.errors import ICEMError, first_problem
from icem_guard.generation.brief import Brief
from icem_guard.generation.checks import DEFAULT_CHECKER, Checker, load_entailment
from icem_guard.generation.explanations import Explanation, ExtraFields, words_so_far
from icem_guard.generation.prompting import checked_template
from icem_guard.generation.replies import Reply, Screen, check_instruction
from icem_guard.generation.without_rule import opinion_of
from icem_guard.generation.writer import Control, Draft, write
from icem_guard.guard.guard import Guard
from icem_guard.langchain.reply_guard import screen_by
from icem_guard.llms import DEFAULT_LLM, load_llm
from icem_guard.llms.base import LLM
from icem_guard.logic.policy import PolicySource
from icem_guard.logic.results import Opinion, Prediction, Verdict
from icem_guard.logic.rules import TRUE_ABOVE, Rule, SpelledRule
from icem_guard.logic.task import RESERVED_INPUTS
from icem_guard.logic.texts import check_text
from icem_guard.model import ICEM

Input = Mapping[str, Any] | str


class _Question(NamedTuple):
    text: str
    rule: Rule | None
    concepts: Mapping[str, float] | None


class _StreamClosed(BaseException):
    """Stops a generation that nobody is reading. It is no Exception, so that nothing retries it."""


class ICEMChain(RunnableSerializable[Input, Verdict]):
    """Takes the task's input key, and optionally `rule` and `concepts` to intervene. Gives a Verdict."""

    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid", frozen=True)

    model: ICEM
    # A Hugging Face id or folder, a .gguf file, "provider:model", or a LangChain chat model.
    llm: Any = None
    # What to write to a person, such as "Reply to the diner as the manager."
    instruction: str | None = None
    # A Guard, or anything that `Guard.load` takes. It checks the reply.
    guard: Any = None
    control: Control = "verified"
    template: str | PathLike[str] | None = None
    extra: type[BaseModel] | None = None
    checker: str = DEFAULT_CHECKER
    max_tokens: PositiveInt = 160
    retries: NonNegativeInt = 2
    device: str | None = None

    _llm: LLM = PrivateAttr()
    _instruction: str | None = PrivateAttr()
    _template: str | None = PrivateAttr(None)
    _checker: Checker | None = PrivateAttr(None)
    _screen: Screen | None = PrivateAttr(None)

    def __init__(self, model: ICEM, **options: Any) -> None:
        try:
            super().__init__(model=model, **options)
        except ValidationError as error:
            raise ICEMError(f"Invalid chain option: {first_problem(error)}.") from None
        self._instruction = check_instruction(self.instruction, self.guard)
        if self.guard is not None:
            self._screen = screen_by(Guard.load(self.guard, device=self.device))
        if self.template is not None:
            self._template = checked_template(self.template, model.task)
        if self.control == "verified":
            # Before the LLM, so that a first run's export does not add to the LLM's memory.
            self._checker = Checker(load_entailment(self.checker, choose_device(self.device)), model)
        self._llm = load_llm(DEFAULT_LLM if self.llm is None else self.llm, self.device)

    @classmethod
    def load(
        cls, model: ICEM | str | PathLike[str], *, policy: PolicySource | None = None, **options: Any
    ) -> "ICEMChain":
        """From an ICEM, or anything that `ICEM.load` takes. `options` are this class's fields."""
        if not isinstance(model, ICEM):
            return cls(ICEM.load(model, policy, device=options.get("device")), **options)
        return cls(model if policy is None else model.with_policy(policy), **options)

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        fields: dict[str, Any] = {
            self.model.task.input: (str, ...),
            "rule": (str | SpelledRule | None, None),
            "concepts": (dict[str, bool | float] | None, None),
        }
        return create_model("ICEMChainInput", **fields)

    def invoke(self, input: Input, config: RunnableConfig | None = None, **kwargs: Any) -> Verdict:
        return self._call_with_config(lambda given: _raised(self._answer([given])[0]), input, config)

    def batch(
        self,
        inputs: list[Input],
        config: RunnableConfig | list[RunnableConfig] | None = None,
        *,
        return_exceptions: bool = False,
        **kwargs: Any,
    ) -> list[Verdict]:
        if not return_exceptions:
            for given in inputs:
                self._read(given)  # A bad input should not wait for the others to be explained.
        return self._batch_with_config(self._answer, inputs, config, return_exceptions=return_exceptions)

    async def abatch(
        self,
        inputs: list[Input],
        config: RunnableConfig | list[RunnableConfig] | None = None,
        *,
        return_exceptions: bool = False,
        **kwargs: Any,
    ) -> list[Verdict]:
        return await run_in_executor(None, self.batch, inputs, config, return_exceptions=return_exceptions)

    def stream(self, input: Input, config: RunnableConfig | None = None, **kwargs: Any) -> Iterator[Verdict]:
        """The decision at once, then drafts, then the verdict: the only one whose `final` is True.

        Under "verified" there are no drafts, since their words have not been checked. A reply comes
        only with the last verdict.
        """
        yield from self._transform_stream_with_config(iter([input]), self._stream, config)

    async def astream(
        self, input: Input, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Verdict]:
        async def given() -> AsyncIterator[Input]:
            yield input

        async for verdict in self._atransform_stream_with_config(given(), self._astream, config):
            yield verdict

    def compare(self, input: Input, config: RunnableConfig | None = None) -> tuple[Verdict, Verdict]:
        """The verdict under the model's own rule, and the one under the input's `rule` or `concepts`."""
        question = self._read(input)
        if question.rule is None and not question.concepts:
            raise ICEMError("There is nothing to compare with. Give a 'rule' or 'concepts' in the input.")
        controlled, intervened = self.batch([{self.model.task.input: question.text}, input], config)
        return controlled, intervened

    async def acompare(self, input: Input, config: RunnableConfig | None = None) -> tuple[Verdict, Verdict]:
        return await run_in_executor(None, self.compare, input, config)

    def without_rule(self, input: Input) -> Opinion:
        """What the LLM says by itself, unchecked."""
        return opinion_of(self._llm, self.model.task, self._read(input).text, self.max_tokens, self.retries)

    def _read(self, given: Input) -> _Question:
        key = self.model.task.input
        fields: Mapping[str, Any] = {key: given} if isinstance(given, str) else given
        if not isinstance(fields, Mapping):
            raise ICEMError(f"The input must be a dict with the key '{key}', not {type(given).__name__}.")
        if key not in fields:
            raise ICEMError(
                f"The input has no '{key}' key. Its keys are: {', '.join(map(str, fields)) or 'none'}."
            )
        # Other keys are usual in a pipeline, but a misspelt intervention must not pass unnoticed.
        for other in fields.keys() - {key, *RESERVED_INPUTS}:
            for meant in get_close_matches(str(other).lower(), RESERVED_INPUTS, n=1, cutoff=0.85):
                raise ICEMError(f"Unknown input key '{other}'. Did you mean '{meant}'?")
        rule = None if fields.get("rule") is None else Rule.parse(fields["rule"], self.model.task)
        return _Question(check_text(fields[key], f"'{key}'"), rule, fields.get("concepts"))

    def _brief(self, given: Input, found: dict[str, Prediction]) -> Brief:
        """`found` remembers the model's own predictions, since both sides of a comparison read one text."""
        text, rule, concepts = self._read(given)
        if text not in found:
            found[text] = self.model.predict(text, evidence=True)
        own = found[text]
        prediction = own if concepts is None else self.model.predict(text, concepts=concepts, evidence=True)
        overruled = {
            name: score > TRUE_ABOVE
            for name, score in prediction.concepts.items()
            if self.model.decider.would_change(name, own.concepts[name], score)
        }
        return Brief.of(self.model.task, text, prediction, rule, overruled)

    def _answer(self, inputs: Sequence[Input]) -> list[Verdict | Exception]:
        briefs: list[Brief | ICEMError] = []
        found: dict[str, Prediction] = {}
        for given in inputs:
            try:
                briefs.append(self._brief(given, found))
            except ICEMError as error:
                briefs.append(error)
        verdicts = iter(self._write([brief for brief in briefs if isinstance(brief, Brief)]))
        return [next(verdicts) if isinstance(brief, Brief) else brief for brief in briefs]

    def _write(
        self, briefs: Sequence[Brief], on_text: Callable[[Draft, str], None] | None = None
    ) -> list[Verdict | ICEMError]:
        """Explanations and replies are written side by side, since a local LLM writes two as fast as one."""
        explanations = list(map(self._explanation, briefs))
        replies = {
            one: Reply(one.brief, self._llm, self._instruction, self.control, self._checker, self._screen)
            for one in explanations
            if self._instruction and one.brief.label is not None
        }
        drafts: list[Draft] = []
        for one in explanations:
            drafts += [one] * one.needs_llm + ([replies[one]] if one in replies else [])
        errors = write(self._llm, drafts, self.retries, on_text)
        extras = {
            one: ExtraFields(one.brief, self._template, one.verdict().explanation, self.extra)
            for one in explanations
            if self.extra and one.brief.label is not None and one.brief.reasons and one not in errors
        }
        errors |= write(self._llm, list(extras.values()), self.retries)

        def finished(explanation: Explanation) -> Verdict | ICEMError:
            additions = [each[explanation] for each in (extras, replies) if explanation in each]
            verdict = explanation.verdict()
            try:
                for draft in (explanation, *additions):
                    if draft in errors:
                        return errors[draft]
                for addition in additions:
                    verdict = addition.added_to(verdict)
            except ICEMError as error:
                return error
            return verdict

        return list(map(finished, explanations))

    def _explanation(self, brief: Brief) -> Explanation:
        draft = Explanation(brief, self._template, self.control, self._checker, self.max_tokens)
        if draft.needs_llm and not self._llm.fits(draft.request(0)):
            draft.brief = brief.reduce()
        return draft

    def _stream(self, inputs: Iterator[Input]) -> Iterator[Verdict]:
        brief = self._brief(next(inputs), {})
        yield brief.verdict("", final=False)
        drafts: SimpleQueue[str | None] = SimpleQueue()
        closed = Event()

        def on_draft(draft: Draft, answer: str) -> None:
            if closed.is_set():
                raise _StreamClosed
            if isinstance(draft, Explanation):
                drafts.put(words_so_far(answer))

        with ContextThreadPoolExecutor(1) as pool:
            writing = pool.submit(self._write, [brief], on_draft)
            writing.add_done_callback(lambda _: drafts.put(None))
            try:
                shown = ""
                while (draft := drafts.get()) is not None:
                    if self.control != "verified" and draft != shown:
                        yield brief.verdict(shown := draft, final=False)
            finally:
                closed.set()
        verdict = _raised(writing.result()[0])
        if self._instruction and verdict.label is not None:
            yield verdict.model_copy(update={"final": False, "reply": None, "reply_sentences": []})
        yield verdict

    async def _astream(self, inputs: AsyncIterator[Input]) -> AsyncIterator[Verdict]:
        verdicts = self._stream(iter([await anext(inputs)]))
        while verdict := await run_in_executor(None, lambda: next(verdicts, None)):
            yield verdict


def _raised(result: Verdict | Exception) -> Verdict:
    if isinstance(result, Exception):
        raise result
    return result
