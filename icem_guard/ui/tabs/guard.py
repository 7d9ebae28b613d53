"""Guard: a guard's file, its examples, and its findings in conversations."""

from icem_guard.guard.definition.sources import GUARD_FILE
from icem_guard.ui.markup import render
from icem_guard.ui.state.browsing import Page
from icem_guard.ui.state.transfers import Transfer
from icem_guard.ui.state.window import Window
from icem_guard.ui.tabs.actions import action

_CONVERSATIONS_A_PAGE = 4


def draw(window: Window) -> str:
    attempt = window.workspace.guards.findings
    findings = attempt.job.result if attempt else None
    page = findings and Page.of(findings.noted, window.pages.get("findings", 0), _CONVERSATIONS_A_PAGE)
    return render("guard", "tab", window=window, findings=findings, page=page)


@action
def choose(window: Window, name: str) -> None:
    window.workspace.guards.choose(name)


@action
def edit(window: Window, name: str, typed: str) -> None:
    window.workspace.guards.edit(name, typed)


@action
def add(window: Window, file: Transfer | None = None) -> None:
    window.workspace.guards.add(file)


@action
def delete(window: Window, name: str) -> None:
    window.workspace.guards.delete(name)


@action
def download(window: Window) -> Transfer:
    return Transfer(GUARD_FILE, window.workspace.guards.text.encode())


@action
def run_examples(window: Window) -> None:
    window.workspace.guards.run_examples()


@action
def paste(window: Window, typed: str) -> None:
    window.workspace.guards.paste(typed)


@action
def upload(window: Window, file: Transfer) -> None:
    window.workspace.guards.take_conversations(file)
    check(window)


@action
def remove(window: Window) -> None:
    window.workspace.guards.drop_conversations()


@action
def check(window: Window) -> None:
    window.workspace.guards.check()
    window.pages.pop("findings", None)


@action
def refute(window: Window, conversation: int, message: int, label: str) -> None:
    window.workspace.guards.refute(conversation, message, label)


@action
def cancel(window: Window) -> None:
    window.workspace.guards.stop()
