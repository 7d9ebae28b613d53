"""One open page. It has its own tab, model and text, so two of an owner's pages do not disturb each other."""

from contextlib import suppress
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from icem_guard.errors import ICEMError
from icem_guard.logic.wording import spoken
from icem_guard.ui.state.browsing import Browsing
from icem_guard.ui.state.comparison import Comparison
from icem_guard.ui.state.corrections import Corrections
from icem_guard.ui.state.desk import Desk
from icem_guard.ui.state.files import Use
from icem_guard.ui.state.results import Results
from icem_guard.ui.state.transfers import Transfer
from icem_guard.ui.state.workspace import Workspace
from icem_guard.ui.workshop import Offer

Tab: TypeAlias = Literal["compare", "rules", "batch", "guard", "train"]
TABS: tuple[Tab, ...] = get_args(Tab)


class Notice(NamedTuple):
    text: str
    kind: Literal["error", "done"] = "error"
    # The part of the page that it is about. With none, it shows at the top.
    place: str = ""


class Window:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        # A new page opens where the last one was left.
        view = workspace.store.get("choice", "view")
        self.tab: Tab = view.get("tab", "compare")
        self._model_name: str = view.get("model", "")
        self._comparisons: dict[str, tuple[Desk, Comparison]] = {}
        self._saved: dict[tuple[str, str], dict[str, Any]] = {("choice", "view"): self._view}
        self._browsing = Browsing()
        self.notice: Notice | None = None
        # A deletion that waits for a second press, and an upload that waits for its encoding.
        self.doubted = ""
        self.undecoded: tuple[Use, Transfer] | None = None
        # What is typed but not yet added, and what is picked out for a closer look.
        self.fields: dict[str, str] = {}
        self.pages: dict[str, int] = {}

    @property
    def model_name(self) -> str:
        names = self.workspace.shelf.names
        return self._model_name if self._model_name in names else names[0]

    @property
    def desk(self) -> Desk:
        return self.workspace.desk(self.model_name)

    @property
    def comparison(self) -> Comparison:
        desk, name = self.desk, self.model_name
        if name not in self._comparisons or self._comparisons[name][0] is not desk:
            self._comparisons[name] = desk, self._opening_comparison(desk)
        comparison = self._comparisons[name][1]
        if comparison.model is not desk.model:
            comparison.use(desk.model)
        return comparison

    def results(self) -> Results | None:
        """Of the data file under the kept policy. Asking for them starts the run."""
        desk = self.desk
        desk.follow(self.workspace.files.sheet("data"))
        return desk.results(desk.run, self.corrections()) if desk.run else None

    def corrections(self) -> Corrections:
        sheet = self.workspace.files.sheet("data")
        if sheet is None:
            raise ICEMError("Upload a file first.")
        return Corrections(self.workspace.store, sheet, self.desk.model.decider.parts.task)

    @property
    def browsing(self) -> Browsing:
        sheet = self.workspace.files.sheet("data")
        subject = (self.model_name, sheet.key, str(sheet.text_column)) if sheet else ()
        if self._browsing.subject != subject:
            self._browsing = Browsing(subject)
        return self._browsing

    def begin(self, action: str) -> None:
        """Whatever the last action said or asked is over."""
        self.notice, self.doubted = None, ""
        if action != "files.decode":
            self.undecoded = None

    def pick(self, name: str) -> None:
        self.workspace.desk(name)
        self._model_name = name

    def explain(self) -> None:
        comparison, offer = self.comparison, self.desk.offer
        example = _opening(offer).controlled if offer.name not in self.workspace.shelf.records else None
        for question in comparison.questions:
            self.workspace.answers.explain(comparison.model, question, shared=question == example)

    def save(self) -> None:
        """Whatever has changed since the last time."""
        comparisons = {("comparison", name): pair[1].saved for name, pair in self._comparisons.items()}
        for (kind, key), record in {("choice", "view"): self._view, **comparisons}.items():
            if self._saved.get((kind, key)) != record:
                self.workspace.store.put(kind, key, record)
                self._saved[kind, key] = record

    @property
    def _view(self) -> dict[str, Any]:
        return {"tab": self.tab, "model": self._model_name}

    def _opening_comparison(self, desk: Desk) -> Comparison:
        comparison, name = _opening(desk.offer), desk.offer.name
        example = comparison.controlled
        comparison.use(desk.model)
        if saved := self.workspace.store.get("comparison", name):
            comparison.restore(saved)
        self._saved["comparison", name] = comparison.saved
        if example in comparison.questions:
            shared = name not in self.workspace.shelf.records
            # A full lane is no reason to keep the page from opening.
            with suppress(ICEMError):
                self.workspace.answers.explain(comparison.model, example, shared=shared)
        return comparison


def _opening(offer: Offer) -> Comparison:
    """On the model's example. It asks for a reply if the task says what one should do."""
    task = offer.model.task
    guided = any(concept.guidance for concept in task.concepts.values())
    return Comparison(offer.model, offer.example, f"Reply to this {spoken(task.input)}." if guided else "")
