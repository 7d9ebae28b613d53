"""ICEMToolkit: tools with which an agent consults a model. None of them can change it."""

import re
import threading
from collections.abc import Callable
from typing import Any

from langchain_core.tools import BaseTool, BaseToolkit, StructuredTool, ToolException
from pydantic import ConfigDict, Field, PrivateAttr, create_model

from icem_guard.errors import ICEMError, first_problem
from icem_guard.generation.replies import check_instruction
from icem_guard.guard.guard import Guard, GuardSource
from icem_guard.guard.ruling.phrases import finding
from icem_guard.langchain.chain import ICEMChain
from icem_guard.langchain.streams import unstreamed
from icem_guard.llms import LLMSource
from icem_guard.llms.templates import load_prompt
from icem_guard.logic.results import BookEntry, Counterfactual, Prediction, Verdict
from icem_guard.logic.rules import TRUE_ABOVE, Rule
from icem_guard.logic.texts import check_text
from icem_guard.logic.wording import spoken
from icem_guard.model import ICEM, ModelSource, as_model

_LONGEST_TASK_NAME = 48  # Providers allow a tool's name 64 characters.


class ICEMToolkit(BaseToolkit):
    """The agent reads a tool's short text, and the application gets the full object as its `artifact`."""

    model_config = ConfigDict(arbitrary_types_allowed=True, frozen=True)

    model: ICEM
    # As for ICEMChain. It is loaded when an explanation is first asked for.
    llm: Any = None
    # As for ICEMChain. With an instruction there is one more tool, which writes a reply.
    instruction: str | None = None
    guard: Any = None

    _chains: dict[bool, ICEMChain] = PrivateAttr(default_factory=dict)
    _loading: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    def __init__(
        self,
        model: ModelSource,
        *,
        llm: "LLMSource | None" = None,
        instruction: str | None = None,
        guard: GuardSource | None = None,
    ) -> None:
        instruction = check_instruction(instruction, guard)
        loaded = None if guard is None else Guard.load(guard)
        super().__init__(model=as_model(model), llm=llm, instruction=instruction, guard=loaded)
        if not self.model.task.labels:
            raise ICEMError(
                f"The task '{self.model.task.name}' has no labels, so there is nothing to classify."
            )

    def get_tools(self) -> list[BaseTool]:
        task = self.model.task
        concept = next(iter(task.concepts))
        example = Rule(literals={concept: True}, label=task.supported_label(concept) or task.labels[0])
        text = (str, Field(description=self._say("text_argument")))
        rule = (str | None, Field(None, description=self._say("rule_argument", example=example)))
        return [
            self._tool("classify", self._classify, text=text),
            self._tool("explain", self._explain, text=text, rule=rule),
            self._tool("counterfactual", self._counterfactual, text=text),
            self._tool("rules", self._rules),
            *([self._tool("reply", self._reply, text=text, rule=rule)] if self.instruction else []),
        ]

    def _tool(self, kind: str, answer: Callable[..., tuple[str, object]], **arguments: Any) -> BaseTool:
        def run(**given: Any) -> tuple[str, object]:
            try:
                return answer(**given)
            except ICEMError as error:
                raise ToolException(str(error)) from None

        def complain(error: Any) -> str:
            return self._say("bad_arguments", problem=first_problem(error), arguments=", ".join(arguments))

        task = self.model.task
        about = load_prompt("tools").user.format(
            name=task.name,
            input=spoken(task.input),
            labels=", ".join(task.labels),
            description=task.description or "",
        )
        name = f"{re.sub(r'[^A-Za-z0-9_-]', '_', task.name)[:_LONGEST_TASK_NAME]}_{kind}"
        return StructuredTool(
            name=name,
            description=self._say(
                kind, task=about.strip(), concepts=", ".join(task.concepts), instruction=self.instruction
            ),
            args_schema=create_model(name, __config__=ConfigDict(extra="forbid"), **arguments),
            func=run,
            response_format="content_and_artifact",
            handle_tool_error=True,
            handle_validation_error=complain,
        )

    def _classify(self, text: str) -> tuple[str, Prediction]:
        prediction = self.model.predict(text)
        if prediction.label is None:
            return self._say("undecided", reason=prediction.reason), prediction
        found = [name for name, score in prediction.concepts.items() if score > TRUE_ABOVE]
        said = self._say(
            "decided",
            label=prediction.label,
            confidence=prediction.confidence,
            finding=finding(self.model.task, prediction),
            found=", ".join(found) or "none",
        )
        return said, prediction

    def _verdict(self, text: str, rule: str | None, replies: bool) -> Verdict:
        # Checked first, so that a bad argument does not wait for an LLM to load.
        given = {
            self.model.task.input: check_text(text),
            "rule": Rule.parse(rule, self.model.task) if rule else None,
        }
        with self._loading:
            if replies not in self._chains:
                options = {"instruction": self.instruction, "guard": self.guard} if replies else {}
                self._chains[replies] = ICEMChain(self.model, llm=self.llm, **options)
        # The explainer's drafts are unchecked, and would look like the agent's own words.
        with unstreamed():
            return self._chains[replies].invoke(given)

    def _reply(self, text: str, rule: str | None = None) -> tuple[str, Verdict]:
        verdict = self._verdict(text, rule, replies=True)
        if verdict.label is None:
            return self._say("undecided", reason=verdict.prediction.reason), verdict
        return verdict.reply or self._say("withheld", notes=" ".join(verdict.notes)), verdict

    def _explain(self, text: str, rule: str | None = None) -> tuple[str, Verdict]:
        verdict = self._verdict(text, rule, replies=False)
        if verdict.label is None:
            return self._say("undecided", reason=verdict.prediction.reason), verdict
        basis = verdict.rule or verdict.prediction.equation or "none"
        said = [self._say("explained", label=verdict.label, rule=basis, explanation=verdict.explanation)]
        if verdict.bypassed:
            said.append(self._say("bypassed", label=verdict.prediction.label or "no decision"))
        return " ".join(said), verdict

    def _counterfactual(self, text: str) -> tuple[str, Counterfactual | None]:
        found = self.model.counterfactual(text)
        if found is None:
            return self._say("unchangeable"), None
        changes = [
            self._say("change", concept=name, value=str(value).lower())
            for name, value in found.concepts.items()
        ]
        why = finding(self.model.task, found.prediction)
        return self._say(
            "changed", changes=" and ".join(changes), label=found.prediction.label, finding=why
        ), found

    def _rules(self) -> tuple[str, list[BookEntry]]:
        entries = self.model.rules()
        lines = [self._say("rule", rule=entry.rule, source=entry.source) for entry in entries]
        if (head := self.model.decider.head) and head.writes:
            lines.append(self._say("no_rules"))
        if fallback := self.model.decider.fallback:
            lines.append(self._say("otherwise", label=fallback))
        return "\n".join(lines), entries

    def _say(self, phrase: str, **slots: object) -> str:
        return load_prompt("tools").phrases[phrase].format(input=spoken(self.model.task.input), **slots)
