"""What stays in view around the tabs: the model picker above, and the workspace below."""

import logging
from typing import Annotated, Literal

from markupsafe import Markup
from pydantic import StringConstraints

from icem_guard.errors import ICEMError
from icem_guard.ui.jobs import UNEXPECTED
from icem_guard.ui.markup import render
from icem_guard.ui.state.store import QUOTA_MEGABYTES
from icem_guard.ui.state.window import TABS, Notice, Tab, Window
from icem_guard.ui.tabs import batch, compare, guard, rules, train
from icem_guard.ui.tabs.actions import action

logger = logging.getLogger(__name__)

_DRAW = {
    "compare": compare.draw,
    "rules": rules.draw,
    "batch": batch.draw,
    "guard": guard.draw,
    "train": train.draw,
}


def draw(window: Window, login: str | None) -> str:
    desk = None
    try:
        desk = window.desk
        body = _DRAW[window.tab](window)
    except ICEMError as error:
        body = render("frame", "failed", words=str(error))
    except Exception:
        logger.exception("The %s tab could not be drawn.", window.tab)
        body = render("frame", "failed", words=UNEXPECTED)
    placed = 'id="notice"' in body
    values = {"tabs": TABS, "quota": QUOTA_MEGABYTES, "login": login, "placed": placed}
    return render("frame", "page", window=window, desk=desk, body=Markup(body), **values)


@action
def show(window: Window, tab: Tab) -> None:
    window.tab = tab


@action
def pick(window: Window, name: str) -> None:
    window.pick(name)


@action
def fill(window: Window, name: Literal["rule", "concept", "tuned", "trained"], typed: str) -> None:
    window.fields[name] = typed


@action
def turn(window: Window, name: Literal["changes", "true", "findings"], page: int) -> None:
    window.pages[name] = page


@action
def doubt(window: Window, what: Annotated[str, StringConstraints(max_length=200)]) -> None:
    """The first press on a button that deletes, or with no words the one that takes it back."""
    window.doubted = what


@action
def erase(window: Window) -> None:
    window.workspace.erase()
    window.notice = Notice("All your work has been deleted from the server.", "done")


@action
def lost(window: Window) -> None:
    raise ICEMError(
        "The last step did not reach the server. If it was an upload, a proxy may limit its size."
    )
