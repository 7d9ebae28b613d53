"""One round between a browser and its workspace: an action changes the state, and the page is drawn afresh.

A page sends one action at a time, in order, and repeats it until it is answered. See page.js.
"""

import base64
import logging
import time
from dataclasses import dataclass, field
from typing import Any

from pydantic import Base64Bytes, BaseModel, Field, ValidationError

from icem_guard.errors import ICEMError
from icem_guard.ui.jobs import UNEXPECTED
from icem_guard.ui.markup import render
from icem_guard.ui.state.transfers import Transfer, too_big
from icem_guard.ui.state.window import Notice, Window
from icem_guard.ui.state.workspace import Workspace, Workspaces
from icem_guard.ui.tabs import frame
from icem_guard.ui.tabs.actions import ACTIONS

logger = logging.getLogger(__name__)

_WINDOWS_KEPT = 20
_OUT_OF_DATE = "The server did not understand that. Load the page again."


class _Upload(BaseModel):
    name: str
    # A browser does not send a file that is past the limit.
    content: Base64Bytes | None


class _Sent(BaseModel):
    window: str = Field(max_length=64)
    serial: int
    # With no action, the page only looks at how its jobs are doing.
    do: str = ""
    args: list[Any] = Field(default_factory=list)
    place: str = ""
    file: _Upload | None = None


@dataclass
class _Line:
    """A window, and how far its page's actions have come."""

    window: Window
    serial: int = -1
    download: dict[str, str] = field(default_factory=dict)


def exchange(workspaces: Workspaces, owner: str, given: object, login: str | None = None) -> dict[str, Any]:
    try:
        sent, workspace = _Sent.model_validate(given), workspaces.of(owner)
        with workspace.lock:
            line = _line(workspace, sent.window)
            # An action whose answer was lost comes again, and must not be done twice.
            if sent.serial > line.serial:
                line.serial, line.download = sent.serial, {}
                if sent.do:
                    _act(line, sent)
            # Deleting everything closes every window.
            window = _line(workspace, sent.window).window
            window.notice = line.window.notice
            began, html = time.monotonic(), frame.draw(window, login)
            # A job that ended during the drawing may be only half in it, and gets one more look.
            busy = any(
                job.active or job.moved_at >= began for jobs in workspace.jobs.values() for job in jobs
            )
            return {
                "html": _sendable(html),
                "tab": window.tab,
                "busy": busy,
                "download": line.download or None,
            }
    except ValidationError:
        return refusal(_OUT_OF_DATE)
    except ICEMError as error:
        return refusal(str(error))


def refusal(words: str) -> dict[str, Any]:
    return {"html": render("frame", "closed", words=words, kind="notice error"), "busy": False}


def _line(workspace: Workspace, name: str) -> _Line:
    line: _Line = workspace.windows.pop(name, None) or _Line(Window(workspace))
    workspace.windows = dict([*workspace.windows.items(), (name, line)][-_WINDOWS_KEPT:])
    return line


def _act(line: _Line, sent: _Sent) -> None:
    window = line.window
    window.begin(sent.do)
    try:
        arguments = [_sendable(each) if isinstance(each, str) else each for each in sent.args]
        if sent.file:
            if sent.file.content is None:
                raise too_big(sent.file.name)
            arguments.append(Transfer.received(sent.file.name, sent.file.content))
        if sent.do not in ACTIONS:
            raise ICEMError(_OUT_OF_DATE)
        if download := ACTIONS[sent.do](window, *arguments):
            line.download = {"name": download.name, "content": base64.b64encode(download.content).decode()}
        if sent.window in window.workspace.windows:
            window.save()
    except ICEMError as error:
        window.notice = Notice(str(error), "error", sent.place)
    except ValidationError:
        window.notice = Notice(_OUT_OF_DATE)
    except Exception:
        logger.exception("The action %s failed.", sent.do)
        window.notice = Notice(UNEXPECTED, "error", sent.place)


def _sendable(text: str) -> str:
    """Half of an emoji can be pasted, but neither stored nor sent back."""
    return text.encode(errors="replace").decode()
