"""A guard's account of one run, which outlasts a handoff's filter, a trimmed session and a restart.

Each of the model's steps is marked with its number, the guard's memory, and what the guard has seen since the
last one that the items do not tell. So the next run can read the account back, in any process.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import replace
from itertools import groupby
from threading import Lock
from typing import Any, TypeVar

from agents import RunConfig, RunContextWrapper, Session
from agents.tool_context import ToolContext

from icem_guard.guard.conversation.messages import MARK, Call, Message
from icem_guard.guard.conversation.reader import read_message, read_messages
from icem_guard.guard.logs.audit import Record
from icem_guard.guard.logs.tracing import untraced
from icem_guard.guard.ruling.enforcer import Decision, Enforcer
from icem_guard.guard.ruling.thread import Thread, as_kept
from icem_guard.integrations.openai_agents.items import (
    Fields,
    all_items,
    is_input,
    is_models,
    is_summary,
    mark_on,
    step_of,
    unmarked,
    unprinted,
    untrimmed,
)

T = TypeVar("T")

# The run whose turn it is, and the run whose tool is running. A model is given no context to find them in.
current: ContextVar["Run | None"] = ContextVar("icem_guard_run", default=None)
caller: ContextVar["Run | None"] = ContextVar("icem_guard_caller", default=None)


class Run:
    """An agent that runs as a tool has a run of its own, and adds its calls to its parent's account."""

    def __init__(self, enforcer: Enforcer, context: RunContextWrapper[Any]) -> None:
        self.enforcer, self.context = enforcer, context
        self.config: RunConfig | None = None
        self.session: Session | None = None
        # Until its first step, a run that was saved and restored knows only the calls that it goes on with.
        self.thread = Thread(enforcer, context.context, is_partial=True)
        # By call: what the guard decided, the last step's calls that have not started, and those that have.
        self.verdicts: dict[object, Fields] = {}
        self.unstarted: dict[object, Call] = {}
        self.started: set[object] = set()
        self._unsaved: list[Fields] = []
        # Each input's content, as the model may read it.
        self._shown: dict[str, object] = {}
        self._steps, self._lock = 0, Lock()
        self._has_begun = self._is_nested = self._was_filtered = self.was_handed_off = False
        self._parent: Run | None = None
        self._before = current.get()
        if caller.get() or isinstance(context, ToolContext):
            self._join(caller.get())

    @classmethod
    def of(cls, enforcer: Enforcer, context: RunContextWrapper[Any]) -> "Run":
        """It is kept on the context, which lasts through handoffs and a pause for approval."""
        runs: dict[object, Run] = vars(context).setdefault(MARK, {})
        if (key := _kind(enforcer)) not in runs:
            runs[key] = cls(enforcer, context)
        runs[key].context, runs[key].thread.context = context, context.context
        return runs[key]

    async def do(self, work: Callable[..., T], *arguments: Any) -> T:
        """Off the event loop, since a guard may run a model."""

        def in_turn() -> T:
            with self._lock:
                return work(*arguments)

        return await asyncio.to_thread(in_turn)

    def log(self, records: Sequence[Record]) -> None:
        root = self
        while root._parent:
            root = root._parent
        self.enforcer.log(
            records, root.session.session_id if root.session else root.config and root.config.group_id
        )

    async def prepare(self, items: list[Fields]) -> tuple[list[Fields], Decision | None]:
        """The items as the model may read them, and the decision that stops the user's message, if any."""
        whole = items
        if self.enforcer.definition.looks_back and not self._has_begun:
            stored = await all_items(self.session) if self.session else self.context.turn_input
            whole = untrimmed(items, stored, self.enforcer.name)
        return await self.do(self._prepare, whole, items)

    def add_step(self, step: Sequence[Message]) -> Fields:
        """Gives the step's mark."""
        self._steps += 1
        mark = {
            "step": self._steps,
            "nested": self._is_nested,
            "memory": self.thread.memory,
            "rows": self._unsaved,
        }
        # What a filter dropped may be gone from the session too, so this mark tells all that came before.
        if self._was_filtered and self.enforcer.definition.looks_back and not self._parent:
            mark |= {"rows": self.thread.rows(), "is_partial": self.thread.history.is_partial}
        self._unsaved, self._was_filtered, self.was_handed_off = [], False, False
        self._add_step(step)
        return mark

    def add_result(self, result: Message, call: Call) -> None:
        self.thread.add([result])
        self._save(as_kept(self.enforcer.definition, result, call.full_name).as_dict())

    def _join(self, parent: "Run | None") -> None:
        self._is_nested = True
        if parent and _kind(parent.enforcer) == _kind(self.enforcer):
            self._parent, self.thread, self._lock = parent, parent.thread, parent._lock

    def _prepare(self, whole: list[Fields], items: list[Fields]) -> tuple[list[Fields], Decision | None]:
        marks = [mark_on(item, self.enforcer.name) for item in whole]
        if not self._has_begun:
            self._begin(marks)
        elif latest := [at for at, mark in enumerate(marks) if mark.get("step") == self._steps]:
            whole = whole[latest[-1] + 1 :]
        else:  # A filter has rewritten the history, or this step is being tried again.
            whole = [item for item in whole if not is_input(item) and not is_models(item)]
        self._was_filtered |= self.was_handed_off and _has_gap(marks, self._steps)
        heard = self._read(whole)
        self._has_begun = True
        # What a filter wrote in the user's name is screened, and consents to nothing.
        for item in filter(is_input, items):
            if repr(item["content"]) not in self._shown:
                heard.append(self._hear(item, is_new=True, by_person=False))
        shown = [
            {**item, "content": self._shown[repr(item["content"])]} if is_input(item) else unmarked(item)
            for item in items
        ]
        return shown, next((decision for decision in heard if decision.stops), None)

    def _begin(self, marks: Sequence[Fields]) -> None:
        if not self._is_nested and any(mark.get("nested") for mark in marks):
            self._join(self._before)
        self._before = None
        if not self._parent:
            last = max((mark.get("step", 0) for mark in marks), default=0)
            self.thread.history = self.enforcer.definition.history(is_partial=_has_gap(marks, last))

    def _read(self, items: Sequence[Fields]) -> list[Decision]:
        """Adds them to the account. Gives the decisions on the inputs that the model has not answered."""
        answered = max((at for at, item in enumerate(items) if is_models(item)), default=-1)
        # A restored run has judged some results already, and has had no calls to join them to.
        early, memory = (self._unsaved[:], self.thread.memory) if not self._has_begun else ([], {})
        heard: list[Decision] = []
        outputs: list[Fields] = []
        for is_step, group in groupby(enumerate(items), lambda pair: is_models(pair[1])):
            if is_step:
                self._read_step([item for _, item in group], outputs)
                continue
            for at, item in group:
                if is_input(item):
                    self._settle(outputs)
                    decision = self._hear(item, is_new=at > answered, by_person=not is_summary(item))
                    heard += [decision] * (at > answered)
                else:
                    outputs.append(item)
        self.thread.remember(memory)
        self._add_rows(early)
        self._settle(outputs, is_new=True)
        return heard

    def _read_step(self, items: Sequence[Fields], outputs: list[Fields]) -> None:
        for item in items:
            mark = self.verdicts[item.get("call_id")] = mark_on(item, self.enforcer.name)
            if "is_partial" in mark:
                self.thread.history = self.enforcer.definition.history(
                    is_partial=self.thread.history.is_partial
                )
            self._add_rows(mark.get("rows", ()))
            self.thread.remember(mark.get("memory", {}))
            self._steps = max(self._steps, mark.get("step", 0))
        self._settle(outputs)
        self._add_step(step_of(items))

    def _hear(self, item: Fields, *, is_new: bool, by_person: bool) -> Decision:
        """The session keeps an input as it was written, so each run redacts or withholds it again."""
        message = {"role": "user", "content": item["content"]}
        message |= {} if by_person and not self._is_nested else {"additional_kwargs": {"lc_source": MARK}}
        with nullcontext() if is_new else untraced():
            shown, decision = self.thread.hear(message)
        self._shown[repr(item["content"])] = shown["content"]
        self.log(decision.records if is_new else ())
        return decision

    def _settle(self, outputs: list[Fields], *, is_new: bool = False) -> None:
        """Takes in the results that the guard did not see, such as those that the SDK wrote itself."""
        history = self.thread.history
        for result in (each for each in read_messages(list(map(unprinted, outputs))) if each.role == "tool"):
            place = history.step_behind(result)
            # A tool that started, and that another guardrail answered for, has an unknown outcome.
            if place is None or history.steps[place].result or result.call_id in self.started:
                continue
            call, verdict = history.steps[place].call, self.verdicts.get(result.call_id, {})
            is_rejected = is_new and self.context.is_tool_approved(call.name, str(call.id)) is False
            self.log(
                [{**verdict["record"], "action": "reject"}] if is_rejected and "record" in verdict else ()
            )
            never_ran = is_rejected or "says" in verdict or call.id in self.unstarted
            result = replace(result, failed=result.failed or never_ran)
            if is_new:
                self.add_result(result, call)
            else:
                self._add_rows([result.as_dict()])
        outputs.clear()

    def _add_step(self, step: Sequence[Message]) -> None:
        if self._parent:  # No user reads its words, so they propose nothing.
            self._add_rows([replace(each, pieces=()).as_dict() for each in step if each.calls])
        else:
            self.thread.add(step)

    def _add_rows(self, rows: Sequence[Fields]) -> None:
        for row in rows:
            self.thread.add(read_message(row))
            if self._parent:
                self._parent._save(row)

    def _save(self, row: Fields) -> None:
        self._unsaved += [row] if self.enforcer.definition.looks_back else []
        if self._parent:
            self._parent._save(row)


def _has_gap(marks: Sequence[Fields], last: int) -> bool:
    """Whether a step is missing, up to the last one. A mark that tells all makes up for those before it."""
    whole = next((mark for mark in reversed(marks) if "is_partial" in mark), {"step": 1, "is_partial": False})
    present = {mark["step"] for mark in marks if "rows" in mark}
    return bool(whole["is_partial"]) or not present.issuperset(range(whole["step"], last + 1))


def _kind(enforcer: Enforcer) -> tuple[str, bool]:
    """Agents that were each given the same guard share one account."""
    return enforcer.definition.fingerprint, enforcer.shadow
