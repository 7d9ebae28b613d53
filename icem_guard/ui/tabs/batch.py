"""Batch: a model's decisions on a file, in which to find the wrong ones, correct them, and learn."""

from dataclasses import replace
from typing import Literal

from icem_guard.errors import ICEMError
from icem_guard.ui.markup import render
from icem_guard.ui.state.browsing import Filters, Review
from icem_guard.ui.state.mending import Mending
from icem_guard.ui.state.results import FLAGS, LOW_CONFIDENCE, Results
from icem_guard.ui.state.transfers import Transfer
from icem_guard.ui.state.window import Notice, Window
from icem_guard.ui.tabs.actions import action
from icem_guard.ui.tabs.files import picker

_PURPOSE = "One text a row, with its label if you know it, or an audit log."


def draw(window: Window) -> str:
    results, browsing = window.results(), window.browsing
    return render(
        "batch",
        "tab",
        window=window,
        picker=picker(window, "data", "Upload a file", _PURPOSE),
        results=results,
        page=results and browsing.page(results),
        flags=FLAGS,
        low=LOW_CONFIDENCE,
    )


def _results(window: Window, file: str) -> Results:
    """`file` is the one that the page showed. Another of the owner's pages may have changed it since."""
    results = window.results()
    if results is None or results.sheet.key != file:
        raise ICEMError("Another page of yours changed the file, so nothing was done. This is the file now.")
    return results


@action
def cancel(window: Window) -> None:
    window.desk.stop()


@action
def resume(window: Window) -> None:
    window.desk.resume()


@action
def only(window: Window, which: Literal["flag", "truth", "label", "rule", "concept"], wanted: str) -> None:
    window.browsing.filter(replace(window.browsing.filters, **{which: wanted}))


@action
def only_cell(window: Window, truth: str, label: str | None) -> None:
    window.browsing.filter(Filters(truth=truth, label=label) if label else Filters("no decision", truth))


@action
def show_all(window: Window) -> None:
    window.browsing.filter(Filters())


@action
def turn(window: Window, page: int) -> None:
    window.browsing.page_number, window.browsing.correcting = page, None


@action
def open_row(window: Window, file: str, position: int) -> None:
    results, comparison = _results(window, file), window.comparison
    comparison.read(results.row(position).text)
    comparison.reset()
    for concept, value in results.switched(position).items():
        comparison.switch(concept, value)
    window.tab = "compare"
    window.explain()


@action
def correct(window: Window, position: int | None) -> None:
    window.browsing.correcting = position


@action
def label(window: Window, file: str, position: int, chosen: str | None) -> None:
    _results(window, file).set_label(position, chosen)


@action
def switch(window: Window, file: str, position: int, concept: str, value: bool) -> None:
    _results(window, file).set_concept(position, concept, value)


@action
def forget(window: Window, file: str, position: int) -> None:
    _results(window, file).forget(position)


@action
def review(window: Window, file: str) -> None:
    window.browsing.review = Review.of(_results(window, file))


@action
def answer(window: Window, file: str, position: int, chosen: str | None) -> None:
    """Labels a row of the queue, or with no label confirms its concepts, and moves on."""
    results = _results(window, file)
    if chosen is None:
        results.confirm_concepts(position)
    else:
        results.set_label(position, chosen)
    if queue := window.browsing.review:
        queue.pass_over(position)


@action
def step(window: Window, by: Literal[-1, 1]) -> None:
    if queue := window.browsing.review:
        queue.go(queue.at + by)


@action
def end_review(window: Window) -> None:
    window.browsing.review = None


@action
def learn(window: Window, file: str) -> None:
    workspace = window.workspace
    workspace.shelf.check_room()
    mending = Mending(window.model_name, _results(window, file), workspace.workshop)
    workspace.drop_mending()
    workspace.mending, window.browsing.review, window.browsing.correcting = mending, None, None


@action
def keep(window: Window) -> None:
    window.pick(name := window.workspace.keep_mending())
    window.notice = Notice(
        f"It is kept as {name}, and is now in use. The earlier model is still in the list.", "done"
    )


@action
def undo(window: Window) -> None:
    window.workspace.drop_mending()


@action
def download(
    window: Window, file: str, what: Literal["results", "corrections"], suffix: Literal["csv", "xlsx"]
) -> Transfer:
    results = _results(window, file)
    if results.run.job and results.run.job.active:
        raise ICEMError("The model is still deciding. Wait for it, or cancel it.")
    return Transfer.written(
        f"{what}.{suffix}", results.write if what == "results" else results.write_corrections
    )
