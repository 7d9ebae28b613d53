"""Batch: a model's decisions on a file, in which to find the wrong ones, correct them, and learn."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import gradio as gr

from icem_guard.errors import ICEMError
from icem_guard.logic.rules import TRUE_ABOVE
from icem_guard.ui.controls import (
    Pager,
    card,
    hint,
    menu,
    on_press,
    options,
    progress,
    small_button,
    table,
    view,
)
from icem_guard.ui.jobs import Job
from icem_guard.ui.markup import counted, message, render
from icem_guard.ui.page import Action, Drawing, Page
from icem_guard.ui.state.browsing import Filters, Review
from icem_guard.ui.state.learning import Learning
from icem_guard.ui.state.results import FLAGS, LOW_CONFIDENCE, Results
from icem_guard.ui.state.transfers import Transfer
from icem_guard.ui.state.window import Notice, Window
from icem_guard.ui.tabs.files import data_file, shown_sheet

_ROWS_A_PAGE = 15
_RULES_LISTED = 200
_MEANINGS = {
    "wrong": "The label is not the true one.",
    "unsure": f"No decision, or a confidence under {LOW_CONFIDENCE:.0%}.",
    "rules disagree": "A rule for another label also holds.",
}
_OLD_LESSONS = "The corrections have changed since it learned. Press Learn from the corrections again."


def build(page: Page) -> None:
    hint("Run the model on a file, find what it gets wrong, correct that, and let it learn.")
    with gr.Row(elem_classes="columns"):
        with card(min_width=420):
            data_file(page, "One text a row, with its label if you know it, or an audit log.")
        summary = view(name="summary", classes="derived")
    with gr.Column(elem_id="decided") as decided:
        with card("learning"):
            _learning(page)
        with gr.Row(elem_classes="columns"):
            with card("rows", scale=7, min_width=420) as listing:
                _filters(page)
                _rows(page)
            with card("correcting", scale=3):
                _corrector(page)

    def only_cell(window: Window, truth: str, label: str | None) -> None:
        window.filter_rows(Filters(truth=truth, label=label) if label else Filters("no decision", truth))

    on_press(page, summary, only_cell)

    @page.draws
    def draw(window: Window) -> Drawing:
        results = _decided(window)
        return {
            summary: render("results", "summary", results) if results else "",
            decided: gr.update(elem_classes=[] if results else ["absent"]),
            listing: gr.update(elem_classes=["card", "absent"] if window.browsing.review else ["card"]),
        }


def _decided(window: Window) -> Results | None:
    results = window.results()
    return results if results and results.decided else None


def _results(window: Window) -> Results:
    """For an action, which must be about the file that the page showed."""
    shown_sheet(window)
    if (results := window.results()) is None:
        raise ICEMError("Choose the column that holds the texts.")
    return results


def _filters(page: Page) -> None:
    flag, meaning = gr.Radio(label="Show", elem_classes="inline"), view()
    with gr.Row():
        titles = {
            "truth": "True label",
            "label": "Model's label",
            "rule": "By rule",
            "concept": "With concept",
        }
        menus = {which: menu(title) for which, title in titles.items()}
        clear = small_button("Clear the filters", visible=False)

    def only(window: Window, which: str, wanted: str) -> None:
        window.filter_rows(replace(window.browsing.filters, **{which: wanted}))

    for which, control in {"flag": flag, **menus}.items():
        page.field(control, lambda window, wanted, which=which: only(window, which, wanted))
    page.on(clear.click, lambda window: window.filter_rows(Filters()))

    @page.draws
    def draw(window: Window) -> Drawing:
        if (results := _decided(window)) is None:
            return {}
        task, counts, chosen = results.task, results.counts, window.browsing.filters
        if chosen.concept not in task.concepts:
            chosen.concept = ""
        always = {chosen.flag, "wrong" if results.confusion else "", "unsure" if task.labels else ""}
        flags = [
            (f"{name} {counts['flags'][name]:,}", name)
            for name in FLAGS
            if counts["flags"][name] or name in always
        ]
        used = dict(counts["rules"].most_common(_RULES_LISTED)) | {chosen.rule: counts["rules"][chosen.rule]}
        rules = [("(any)", ""), *((f"{rule} ({count:,})", rule) for rule, count in used.items() if rule)]
        return {
            flag: gr.update(choices=[("all", ""), *flags], value=chosen.flag),
            meaning: message(_MEANINGS.get(chosen.flag, "")),
            menus["truth"]: options(
                task.labels, chosen.truth, "(any)", visible=bool(results.confusion or chosen.truth)
            ),
            menus["label"]: options(task.labels, chosen.label, "(any)", visible=bool(task.labels)),
            menus["rule"]: gr.update(choices=rules, value=chosen.rule, visible=bool(task.labels)),
            menus["concept"]: options(task.concepts, chosen.concept, "(any)"),
            clear: gr.update(visible=any(asdict(chosen).values())),
        }


def _rows(page: Page) -> None:
    rows, none = table("decisions", ["9%", "50%", "41%"], max_height=560, elem_classes="derived"), view()
    pager = Pager(page, "rows", _ROWS_A_PAGE)
    with gr.Row():
        downloads = {
            (what, suffix): small_button(f"Download {what}{' for Excel' if suffix == 'xlsx' else ''}")
            for what in ("results", "corrections")
            for suffix in ("csv", "xlsx")
        }

    def select(window: Window, cell: gr.SelectData) -> None:
        numbers = [row.number for row in _results(window).sheet.rows]
        window.browsing.selected = numbers.index(int(cell.row_value[0]))

    def download(window: Window, what: str, suffix: str) -> Transfer:
        results = _results(window)
        if results.run.job and results.run.job.active:
            raise ICEMError("The model is still deciding. Wait for it, or cancel it.")
        write = results.write if what == "results" else results.write_corrections
        return Transfer.written(f"{what}.{suffix}", write)

    # On a phone the row's controls are under the table.
    rows.select(
        None, js="() => { if (innerWidth < 900) document.getElementById('correcting').scrollIntoView(); }"
    )
    page.on(rows.select, select, event=True)
    for kind, button in downloads.items():
        page.on(button.click, lambda window, kind=kind: download(window, *kind))

    @page.draws
    def draw(window: Window) -> Drawing:
        if (results := _decided(window)) is None:
            return {}
        shown, paging = pager.draw(window, window.browsing.rows(results))
        cells = [
            [row.number, *(render("results", part, results, row) for part in ("text", "decision"))]
            for row in shown
        ]
        headers = ["Row", "Text", "The model says"]
        return {
            **paging,
            **{
                it: gr.update(visible=kind[0] == "results" or bool(results.corrected))
                for kind, it in downloads.items()
            },
            rows: gr.update(value={"headers": headers, "data": cells}, visible=bool(cells)),
            none: message("" if cells else "No row fits these filters."),
        }


def _on_row(change: Callable[..., object]) -> Action:
    """It gets the results and the position of the row on show."""

    def action(window: Window, *values: Any) -> None:
        results = _results(window)
        if (position := window.browsing.position) is not None:
            change(results, position, *values)

    return action


def _corrector(page: Page) -> None:
    """For the row that is chosen in the table, or that a review has come to."""
    about = view(name="row")
    label, unchosen = gr.Radio(label="The right label is", elem_classes="inline"), view()
    switches = gr.CheckboxGroup(
        interactive=True, label="Its concepts", elem_id="row-concepts", elem_classes="switches"
    )
    scores = view()
    with gr.Row():
        compare, forget = small_button("Open in Compare"), small_button("Forget this correction")

    def open_row(window: Window) -> None:
        results, comparison, position = _results(window), window.comparison, window.browsing.position
        if position is not None:
            comparison.reset()
            comparison.read(results.row(position).text)
            for concept, value in results.switched(position).items():
                comparison.switch(concept, value)
            window.tab = "compare"
            window.explain()

    on_press(page, about, _review_step)
    page.field(label, _on_row(Results.set_label))
    page.on(
        switches.select, _on_row(lambda it, at, box: it.set_concept(at, box.value, box.selected)), event=True
    )
    page.on(forget.click, _on_row(Results.forget))
    compare.click(None, js="() => scrollTo(0, 0)")
    page.on(compare.click, open_row)

    @page.draws
    def draw(window: Window) -> Drawing:
        results, position, review = _decided(window), window.browsing.position, window.browsing.review
        row = (
            results.row(position) if results and position is not None and position < results.decided else None
        )
        drawing: Drawing = {about: render("results", "row", results, row, review)}
        if not (results and row and row.prediction.concepts):
            hidden = dict.fromkeys((label, switches, compare, forget), gr.update(visible=False))
            return drawing | hidden | {unchosen: ""}
        own, switched = row.prediction.concepts, results.switched(row.position)
        found = [name for name, score in own.items() if switched.get(name, score > TRUE_ABOVE)]
        labels, chosen = results.task.labels, row.correction.label if row.correction else None
        return drawing | {
            label: options(labels, chosen, visible=bool(labels) and not review),
            unchosen: render("results", "unchosen", results, row)
            if row.correction and labels and not chosen
            else "",
            switches: gr.update(choices=list(own), value=found, visible=True),
            scores: render("parts", "scores", "row-concepts", own, switched),
            compare: gr.update(visible=True),
            forget: gr.update(visible=row.correction is not None),
        }


def _review_step(window: Window, step: str, label: str | None = None) -> None:
    """It acts on the row that the review has come to, so that quick keys each answer a row of their own."""
    browsing, results = window.browsing, _results(window)
    if step == "start":
        browsing.review = Review.of(results)
    elif step == "close" or browsing.review is None:
        browsing.review = None
    elif step == "back":
        browsing.review.go(browsing.review.at - 1)
    elif (position := browsing.review.position) is not None:
        if step == "agree" and not results.task.labels:
            results.confirm_concepts(position)
        elif step != "skip":
            results.set_label(position, label or results.following(position).label)
        browsing.review.go(browsing.review.at + 1)


def _learning(page: Page) -> None:
    def current(window: Window) -> Learning | None:
        learning, results = window.workspace.learning, window.results()
        is_current = learning and results and learning.is_about(window.model_name, results.run)
        return learning if is_current else None

    def job(window: Window) -> Job[Any] | None:
        return learning.job if (learning := current(window)) else None

    def drop_learning(window: Window) -> None:
        window.workspace.drop_learning()

    def learn(window: Window) -> None:
        workspace = window.workspace
        workspace.models.check_room()
        learning = Learning(window.model_name, _results(window), workspace.services)
        workspace.drop_learning()
        workspace.learning, window.browsing.review = learning, None

    def keep_model(window: Window) -> None:
        if (learning := current(window)) and learning.lessons != _results(window).lessons:
            raise ICEMError(_OLD_LESSONS)
        window.pick(name := window.workspace.keep_learning())
        words = f"It is kept as {name}, and is now in use. The earlier model is still in the list."
        window.notice = Notice(words, "done")

    with gr.Row():
        review, start = gr.Button("Review the most useful rows"), gr.Button("Learn from the corrections")
        count = view()
    progress(page, job, "Learning", drop_learning)
    outcome = view(name="learned")
    with gr.Row():
        keep = small_button("Keep the learned model", variant="primary", visible=False)
        drop = small_button("Drop it", visible=False)
    page.on(review.click, lambda window: _review_step(window, "start"))
    page.on(start.click, learn)
    page.on(keep.click, keep_model)
    page.on(drop.click, drop_learning)

    @page.draws
    def draw(window: Window) -> Drawing:
        if (results := _decided(window)) is None:
            return {}
        any_learning, learning, rows = window.workspace.learning, current(window), len(results.corrected)
        learned, html = learning.job.result if learning else None, ""
        old = learning is not None and learning.lessons != results.lessons
        if any_learning and not learning:
            what = f"What {any_learning.name} learned from {any_learning.before.sheet.name}"
            html = message(f"{what} waits under another model, file or policy than this.")
        elif learned and old:
            html = message(_OLD_LESSONS, "warning")
        elif learned:
            html = render("results", "learned", learned, results.task)
        labelled = f"You have labelled {counted(rows, 'row')} of this file."
        return {
            start: gr.update(interactive=rows > 0, variant="primary" if rows else "secondary"),
            count: message(labelled if rows else "Correct a row below, or let the page choose rows for you."),
            outcome: html,
            keep: gr.update(visible=learned is not None and not old),
            drop: gr.update(visible=bool(html)),
        }
