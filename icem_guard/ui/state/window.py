"""One open page. It has its own tab, model and text, so two of an owner's pages do not disturb each other."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from icem_guard.errors import ICEMError
from icem_guard.logic.wording import spoken
from icem_guard.ui.services import ListedModel
from icem_guard.ui.state.browsing import Browsing, Filters, Review
from icem_guard.ui.state.comparison import Comparison
from icem_guard.ui.state.files import Use
from icem_guard.ui.state.guard_editor import GuardEditor
from icem_guard.ui.state.model_state import ModelState
from icem_guard.ui.state.results import Results
from icem_guard.ui.state.transfers import Transfer
from icem_guard.ui.state.workspace import Workspace

Tab: TypeAlias = Literal["compare", "rules", "batch", "guard", "train"]
TABS: tuple[Tab, ...] = get_args(Tab)


class Notice(NamedTuple):
    text: str
    kind: Literal["error", "done"] = "error"


class Window:
    def __init__(self, workspace: Workspace, login: str | None = None) -> None:
        self.workspace, self.store, self.login = workspace, workspace.store, login
        # A new page opens where the last one was left.
        view = workspace.store.get("choice", "view")
        self.tab: Tab = view.get("tab", "compare")
        self._model_name: str = view.get("model", "")
        self._comparisons: dict[str, tuple[ModelState, Comparison]] = {}
        self._saved: dict[tuple[str, str], dict[str, Any]] = {("choice", "view"): self._view}
        self._browsing = Browsing()
        if review := workspace.store.get("choice", "review"):
            self._browsing = Browsing(tuple(review["subject"]), review=Review(**review["queue"]))
        self._saved["choice", "review"] = self._review
        self._guard = GuardEditor(workspace.guards, workspace.guards.last_chosen)
        self.notice: Notice | None = None
        # The deletion that waits for a second press, now and before the present action.
        self.confirming = self.asked = ""
        # The uploads that wait for their encoding.
        self.undecoded: dict[Use, Transfer] = {}
        # What is typed but not yet added, and what is picked out for a closer look.
        self.fields: dict[str, str] = {}
        # The page that each list is open at, by its pager's name.
        self.pages: dict[str, int] = {}
        # The files that this page last showed. Another of the owner's pages may choose others.
        self.shown_files: dict[Use, str] = {}

    @property
    def model_name(self) -> str:
        names = self.workspace.models.names
        return self._model_name if self._model_name in names else names[0]

    @property
    def state(self) -> ModelState:
        return self.workspace.state_of(self.model_name)

    @property
    def comparison(self) -> Comparison:
        state, name = self.state, self.model_name
        if name not in self._comparisons or self._comparisons[name][0] is not state:
            self._comparisons[name] = state, self._opening_comparison(state)
        comparison = self._comparisons[name][1]
        if comparison.model is not state.model:
            comparison.use(state.model)
        return comparison

    def results(self) -> Results | None:
        """Of the data file under the kept policy. Asking for them starts the run."""
        state = self.state
        state.follow(self.workspace.files.sheet("data"))
        return state.results()

    @property
    def browsing(self) -> Browsing:
        sheet = self.workspace.files.sheet("data")
        subject = (self.model_name, sheet.key, str(sheet.text_column)) if sheet else ()
        if self._browsing.subject != subject:
            self._browsing = Browsing(subject)
            self.pages.pop("rows", None)
        return self._browsing

    @property
    def guard(self) -> GuardEditor:
        guards = self.workspace.guards
        if self._guard.name not in guards.names:
            self._guard = GuardEditor(guards, guards.shipped[0], self._guard.serial + 1)
        return self._guard

    def open_guard(self, name: str) -> None:
        if name not in self.workspace.guards.names:
            raise ICEMError("That guard is no longer in your workspace.")
        if name != self.guard.name:
            self._guard.stop()
            self._guard = GuardEditor(self.workspace.guards, name, self._guard.serial + 1)
        self.workspace.guards.note_choice(name)

    def begin(self) -> None:
        """Whatever the last action said or asked is over."""
        self.notice, self.asked, self.confirming = None, self.confirming, ""

    def filter_rows(self, filters: Filters) -> None:
        if filters != self.browsing.filters:
            self.browsing.filters, self.browsing.selected, self.pages["rows"] = filters, None, 0

    def pick(self, name: str) -> None:
        self.workspace.state_of(name)
        self._model_name = name

    def explain(self) -> None:
        comparison, listed = self.comparison, self.state.listed
        example = _opening(listed).controlled if listed.name not in self.workspace.models.records else None
        for question in comparison.questions:
            self.workspace.answers.explain(comparison.model, question, shared=question == example)

    def save(self) -> None:
        """Whatever has changed since the last time."""
        choices = {("choice", "view"): self._view, ("choice", "review"): self._review}
        comparisons = {("comparison", name): pair[1].saved for name, pair in self._comparisons.items()}
        for (kind, key), record in (choices | comparisons).items():
            if self._saved.get((kind, key)) != record:
                self.workspace.store.put(kind, key, record)
                self._saved[kind, key] = record

    @property
    def _view(self) -> dict[str, Any]:
        return {"tab": self.tab, "model": self._model_name}

    @property
    def _review(self) -> dict[str, Any]:
        review = self._browsing.review
        return {"subject": self._browsing.subject, "queue": asdict(review)} if review else {}

    def _opening_comparison(self, state: ModelState) -> Comparison:
        comparison, name = _opening(state.listed), state.listed.name
        example = comparison.controlled
        comparison.use(state.model)
        if saved := self.workspace.store.get("comparison", name):
            comparison.restore(saved)
        self._saved["comparison", name] = comparison.saved
        if example in comparison.questions:
            shared = name not in self.workspace.models.records
            # A full queue is no reason to keep the page from opening.
            with suppress(ICEMError):
                self.workspace.answers.explain(comparison.model, example, shared=shared)
        return comparison


def _opening(listed: ListedModel) -> Comparison:
    """On the model's example. It asks for a reply if the task says what one should do."""
    task = listed.model.task
    guided = any(concept.guidance for concept in task.concepts.values())
    return Comparison(listed.model, listed.example, f"Reply to this {spoken(task.input)}." if guided else "")
