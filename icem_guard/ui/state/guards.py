"""An owner's guards, and the conversations to try them on."""

import textwrap
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from secrets import token_hex
from typing import Any

from xxhash import xxh3_64_hexdigest

from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.guard.definition.sources import GUARD_FILE, locate_guard, shipped_guards
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.files import Line, conversation_lines, read_conversation
from icem_guard.ui.jobs import Job, Outcome
from icem_guard.ui.services import Services
from icem_guard.ui.state.checking import load_guard
from icem_guard.ui.state.conversations import pasted_lines
from icem_guard.ui.state.guard_text import parsed, with_annotator
from icem_guard.ui.state.models import Models
from icem_guard.ui.state.store import Store
from icem_guard.ui.state.transfers import Transfer, free_name, hidden

MAX_GUARDS = 20
MAX_CHARACTERS = 300_000
MAX_CONVERSATIONS = 2_000
_FIRST_SHIPPED = "support-guard"
_STARTER = """\
version: 1
name: {name}

concepts:
  offers_discount: {{of: reply, statement: The agent offers a discount.}}

rules:
  - rule: offers_discount => giveaway
    on: reply
    retry: Offer no discount.

examples:
  - messages: [{{role: assistant, content: I can offer you a discount on your next order.}}]
    expect: [giveaway]
"""


class Guards:
    def __init__(self, store: Store, models: Models, services: Services) -> None:
        self._store, self._models, self._services = store, models, services
        self.shipped = sorted(shipped_guards(), key=lambda name: name != _FIRST_SHIPPED)
        # The owner's own, and their edits of the shipped ones.
        self.edited: dict[str, str] = {name: record["text"] for name, record in store.all("guard").items()}
        saved = store.get("choice", "guard")
        # A new page opens on it.
        self.last_chosen: str = saved.get("name", "")
        self.pasted: str = saved.get("pasted", "")
        self.file = store.get("conversations", "uploaded")
        self.jobs: list[Job[Any]] = []
        self._loaded: tuple[object, Guard] | None = None

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.shipped, *self.edited]))

    @cached_property
    def salt(self) -> str:
        """It stays in the workspace, so that nobody can find a short secret by its mark's hash."""
        if not self._store.get("salt"):
            self._store.put("salt", "", {"value": token_hex()})
        return str(self._store.get("salt")["value"])

    def text(self, name: str) -> str:
        return self.edited[name] if name in self.edited else locate_guard(name).read_text(encoding="utf-8")

    def download(self, name: str) -> Transfer:
        """It names the annotator that reads its statements here, so that it finds the same elsewhere."""
        text, annotator = self.text(name), self._services.annotator_name
        with suppress(ICEMError, AttributeError, KeyError, TypeError):  # A file with mistakes goes as it is.
            fields = parsed(text).fields
            if (
                annotator
                and "annotator" not in fields
                and any("statement" in it for it in fields["concepts"].values())
            ):
                local = self._services.annotator_for_files
                text = (
                    with_annotator(text, local)
                    if local
                    else f"# Load it with annotator={annotator!r}.\n{text}"
                )
        return Transfer(GUARD_FILE, text.encode())

    def note_choice(self, name: str) -> None:
        self.last_chosen = name
        self._note()

    def edit(self, name: str, text: str) -> None:
        _check_length("A guard", text)
        self._store.put("guard", name, {"text": text})
        self.edited[name] = text

    def add(self, upload: Transfer | None = None) -> str:
        """From a file, or else a small one to start from. Returns its name."""
        if len(self.edited) >= MAX_GUARDS:
            raise ICEMError(f"A workspace holds at most {MAX_GUARDS} guards. Delete one first.")
        name = free_name(Path(upload.name).stem if upload else "my-guard", self.names)
        self.edit(name, _guard_in(upload) if upload else _STARTER.format(name=name))
        return name

    def delete(self, name: str) -> None:
        """A shipped guard goes back to how it was shipped."""
        self._store.drop("guard", name)
        self.edited.pop(name, None)

    def paste(self, text: str) -> None:
        _check_length("Pasted text", text)
        self.pasted = text
        self._note()

    def take_conversations(self, upload: Transfer) -> None:
        with self._store.filling("conversations", "uploaded") as folder:
            lines = _lines_of(upload.save_in(folder))
            if not any(map(_is_conversation, lines)):
                raise ICEMError(f'{upload.name} holds no conversations. Write each as {{"messages": [...]}}.')
        self.file = {"name": upload.name, "count": len(lines), "digest": xxh3_64_hexdigest(upload.content)}
        self._store.put("conversations", "uploaded", self.file)

    def drop_conversations(self) -> None:
        self._store.drop("conversations", "uploaded")
        self.file = {}

    def lines(self) -> list[tuple[str, Line]]:
        """Each conversation, with where it is from."""
        lines = [("Pasted", line) for line in pasted_lines(self.pasted)]
        if self.file:
            path = self._store.folder("conversations", "uploaded") / self.file["name"]
            lines += [(self.file["name"], line) for line in _lines_of(path)]
        if not lines:
            raise ICEMError("Paste a conversation, or upload a file of them.")
        return lines

    def submit(self, text: str, work: Callable[[Guard, Progress], Outcome]) -> Job[Outcome]:
        def loading_first(progress: Progress) -> Outcome:
            progress("Loading the guard", 0, 0)
            # A loaded guard remembers what it has read.
            if self._loaded is None or self._loaded[0] != (text, self._models.records):
                self._loaded = (text, self._models.records), load_guard(text, self._models, self._services)
            return work(self._loaded[1], progress)

        job = self._services.guarding.submit(loading_first)
        self.jobs = [*(other for other in self.jobs if other.active), job]
        return job

    def _note(self) -> None:
        self._store.put("choice", "guard", {"name": self.last_chosen, "pasted": self.pasted})


def _check_length(what: str, text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise ICEMError(
            f"{what} may have {MAX_CHARACTERS:,} characters here, and this would have {len(text):,}."
        )


def _guard_in(upload: Transfer) -> str:
    try:
        text = textwrap.dedent(upload.content.decode("utf-8-sig").replace("\r\n", "\n"))
    except UnicodeError:
        raise ICEMError(f"{upload.name} is not UTF-8 text. Save it again as UTF-8.") from None
    _check_length("A guard", text)
    if "rules" not in parsed(text, upload.name).fields:
        raise ICEMError(f"{upload.name} is not a guard, which is a YAML file with `concepts` and `rules`.")
    return text


def _lines_of(path: Path) -> list[Line]:
    with hidden(path.parent):
        lines = list(islice(conversation_lines(path), MAX_CONVERSATIONS + 1))
    if len(lines) > MAX_CONVERSATIONS:
        raise ICEMError(
            f"{path.name} is past the page's limit of {MAX_CONVERSATIONS:,} conversations. Split it."
        )
    return lines


def _is_conversation(line: Line) -> bool:
    try:
        read_conversation(line)
    except ICEMError:
        return False
    return True
