"""Guard: a guard's file, its examples, and its findings in conversations, on which it is tuned."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import gradio as gr
from markupsafe import escape

from icem_guard.guard.conversation.messages import Message
from icem_guard.guard.logs.checking import Checked, changes
from icem_guard.guard.ruling.results import Finding
from icem_guard.reading.evidence import evidence_pieces
from icem_guard.ui.controls import (
    Pager,
    card,
    confirmed,
    hint,
    menu,
    on_press,
    progress,
    small_button,
    table,
    upload_button,
    view,
)
from icem_guard.ui.jobs import Job
from icem_guard.ui.markup import counted, message, render
from icem_guard.ui.page import Drawing, Page
from icem_guard.ui.state.checking import Findings
from icem_guard.ui.state.transfers import Transfer
from icem_guard.ui.state.window import Notice, Window

_CONVERSATIONS_A_PAGE = 4
_STAGES = {"user": ["input"], "assistant": ["reply", "tool_call"], "tool": ["tool_result"], "system": []}


class _Turn(NamedTuple):
    message: Message
    # Its text in order, and whether each piece is evidence.
    pieces: list[tuple[str, bool]]
    # Each with "added" or "removed" if the last edit did that.
    findings: list[tuple[Finding, str]]
    # The labels that it should get, if it has been marked, and those that a rule could give it.
    expected: set[str] | None
    labels: list[str]
    key: str


def build(page: Page) -> None:
    hint("A guard holds an agent to rules about what is said and which tools are called. Tune one here.")
    with gr.Row(elem_classes="columns"):
        with card("guard-file"):
            _file(page)
            _examples(page)
        with gr.Column():
            with card():
                _conversations(page)
            _findings(page)


def _file(page: Page) -> None:
    def add(window: Window, file: Transfer | None = None) -> None:
        window.open_guard(window.workspace.guards.add(file))

    def delete(window: Window) -> None:
        window.workspace.guards.delete(window.guard.name)

    def is_edited(window: Window, shipped: bool) -> bool:
        guards, name = window.workspace.guards, window.guard.name
        return name in guards.edited and (name in guards.shipped) == shipped

    with gr.Row():
        chosen, new = menu("Guard"), small_button("New")
        upload_button(page, "Upload a guard", add, small=True)
        download = small_button("Download the guard")
        confirmed(page, "Delete", "Yes, delete this guard", delete, lambda window: is_edited(window, False))
        confirmed(page, "Restore", "Yes, lose my edits", delete, lambda window: is_edited(window, True))
    # They take turns, so that each guard starts in a new one. Otherwise Ctrl-Z would paste the last guard in.
    editors = [
        gr.Code(language="yaml", label="The guard's file", lines=24, max_lines=24, buttons=[], visible=False)
        for _ in range(2)
    ]
    about = view()
    page.field(chosen, lambda window, name: window.open_guard(name))
    page.on(new.click, add)
    page.on(download.click, lambda window: window.workspace.guards.download(window.guard.name))
    for editor in editors:
        page.field(editor, lambda window, text: window.guard.edit(text))

    @page.draws
    def draw(window: Window) -> Drawing:
        guards, guard, models = window.workspace.guards, window.guard, window.workspace.models.names
        edited = guards.edited.keys() & guards.shipped
        names = [(f"{name} (edited)" if name in edited else name, name) for name in guards.names]
        return {
            chosen: gr.update(choices=names, value=guard.name),
            editors[guard.serial % 2]: gr.update(value=guard.text, visible=True),
            editors[1 - guard.serial % 2]: gr.update(visible=False),
            about: message(f"It is saved as you type. Its concepts may name the models {', '.join(models)}."),
        }


def _examples(page: Page) -> None:
    def job(window: Window) -> Job[Any] | None:
        """A mistake in a text that has since been edited is no longer worth showing."""
        attempt = window.guard.examples
        return attempt.job if attempt and (attempt.job.active or attempt.guard == window.guard.text) else None

    with gr.Row():
        run, undo = gr.Button("Run the examples"), gr.Button("Undo the last mark", visible=False)
    with gr.Column(elem_id="examples"):
        progress(page, job, "Loading the guard", lambda window: window.guard.stop())
        tested = view()
    page.on(run.click, lambda window: window.guard.run_examples())
    page.on(undo.click, lambda window: window.guard.undo_mark())

    @page.draws
    def draw(window: Window) -> Drawing:
        attempt, html = window.guard.examples, ""
        if attempt and attempt.job.result is not None:
            html = render("guard", "examples", attempt.job.result, attempt.guard != window.guard.text)
        return {tested: html, undo: gr.update(visible=window.guard.can_undo)}


def _conversations(page: Page) -> None:
    def check(window: Window) -> None:
        window.guard.check()
        window.pages.pop("findings", None)

    def upload(window: Window, file: Transfer) -> None:
        window.workspace.guards.take_conversations(file)
        check(window)

    example = "user: My kettle is broken.\nassistant: I will refund you today."
    pasted = gr.Textbox(label="Conversations", placeholder=example, lines=4, max_lines=12, autoscroll=False)
    hint('Paste turns, with a line of --- between conversations, or JSON: {"messages": [...]} for each.')
    with gr.Row():
        run = gr.Button("Check", variant="primary")
        upload_button(page, "Upload conversations", upload)
        file, remove = view(), small_button("Remove", visible=False)
    page.field(pasted, lambda window, text: window.workspace.guards.paste(text), check)
    page.on(run.click, check)
    page.on(remove.click, lambda window: window.workspace.guards.drop_conversations())

    @page.draws
    def draw(window: Window) -> Drawing:
        guards = window.workspace.guards
        words = (
            f"{guards.file['name']}: {counted(guards.file['count'], 'conversation')}" if guards.file else ""
        )
        return {pasted: guards.pasted, file: message(words), remove: gr.update(visible=bool(words))}


def _findings(page: Page) -> None:
    def job(window: Window) -> Job[Any] | None:
        attempt = window.guard.checked
        return attempt.job if attempt and (attempt.job.active or not window.guard.findings_are_old) else None

    def show(window: Window, which: str) -> None:
        window.fields["conversations"], window.pages["findings"] = which, 0

    def mark(window: Window, key: str, label: str, is_due: bool) -> None:
        is_example, concept = window.guard.mark(key, label, is_due)
        also = f", and {concept} has the words as a counterexample" if concept else ""
        kept = "as an example" if is_example else "as a mark with no words, since it redacts some of them"
        window.notice = Notice(f"The guard has this {kept}{also}.", "done")

    with card("checked"):
        progress(page, job, "Loading the guard", lambda window: window.guard.stop())
        headline, measures = view(), table("measures", ["40%", "14%", "23%", "23%"], max_height=330)
        which = gr.Radio(label="Show", elem_classes="inline")
        listing = view(name="conversations", classes="derived")
        pager = Pager(page, "findings", _CONVERSATIONS_A_PAGE)
    page.field(which, show)
    on_press(page, listing, mark)

    @page.draws
    def draw(window: Window) -> Drawing:
        editor, hidden = window.guard, gr.update(visible=False)
        if (findings := editor.findings) is None:
            waiting = message("" if job(window) else "The findings show here once you press Check.")
            return pager.between(0, 0, 0) | {headline: waiting, measures: hidden, which: hidden, listing: ""}
        marked, old = findings.marked(editor.text), editor.findings_are_old
        before = [each.checked for each in (editor.earlier or findings).conversations]
        edits = list(map(changes, before, marked))
        wrong = [any(kind != "caught" for *_, kind in each.outcomes()) for each in marked]
        groups = {
            "to look at": [
                at for at, it in enumerate(marked) if it.findings or it.fault or wrong[at] or edits[at]
            ],
            "misses and false alarms": [at for at, is_wrong in enumerate(wrong) if is_wrong],
            "changed by the edit": [at for at, changed in enumerate(edits) if changed],
            "all": list(range(len(marked))),
        }
        groups = {name: places for name, places in groups.items() if places}
        group = name if (name := window.fields.get("conversations", "")) in groups else next(iter(groups))
        rows, paging = pager.draw(window, groups[group])
        shown = [
            (findings.conversations[at], list(_turns(findings, at, marked[at], edits[at]))) for at in rows
        ]
        kinds = [kind for changed in edits for kind, *_ in changed] if editor.earlier else None
        cells = [
            [f"<code>{escape(rule)}</code>", count, str(precision), str(recall)]
            for rule, count, precision, recall in findings.measures(marked)
            if count or recall.right < recall.total
        ]
        headers = ["Rule", "Findings", "Precision", "Recall"]
        return paging | {
            headline: render("guard", "headline", marked, kinds, old),
            measures: gr.update(value={"headers": headers, "data": cells}, visible=bool(cells)),
            which: gr.update(
                choices=[(f"{name} {len(it):,}", name) for name, it in groups.items()],
                value=group,
                visible=True,
            ),
            listing: render("guard", "conversations", shown, old),
        }


def _turns(
    findings: Findings, place: int, marked: Checked, edits: list[tuple[str, int, Finding]]
) -> Iterator[_Turn]:
    rules, keys = findings.guard.definition.rules, findings.conversations[place].keys
    # A provider's message may be several turns. Its findings follow the last.
    last = {said.index: said for said in marked.messages}
    added = [finding for kind, _, finding in edits if kind == "added"]
    evidence = [
        each for _, finding in marked.findings for listed in finding.evidence.values() for each in listed
    ]
    for said in marked.messages:
        at, text = said.index, said.text
        # A span in a call is no span in the text beside it.
        spans = [
            it.span
            for it in evidence
            if it.message == at and it.span and (not said.calls or text[slice(*it.span)] == it.text)
        ]
        pieces = [
            (piece, bool(names)) for piece, names, _ in evidence_pieces(text, [("", it) for it in spans])
        ]
        if last[at] is not said:
            yield _Turn(said, pieces, [], None, [], "")
            continue
        found = [(it, "added" if it in added else "") for index, it in marked.findings if index == at]
        found += [(it, kind) for kind, index, it in edits if (kind, index) == ("removed", at)]
        labels = sorted({rule.rule.label for rule in rules if rule.stage in _STAGES[said.role]})
        yield _Turn(said, pieces, found, marked.expected.get(at), labels, keys[at])
