"""An owner's guards, the conversations to try them on, and the latest results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Generic, TypeVar

from xxhash import xxh3_64_hexdigest

from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.guard.definition.sources import locate_guard, shipped_guards
from icem_guard.guard.guard import Guard
from icem_guard.guard.logs.checking import Tested
from icem_guard.guard.logs.files import Line, conversation_lines, read_conversation
from icem_guard.ui.jobs import Job
from icem_guard.ui.state.checking import Findings, check_lines, load_guard, run_examples
from icem_guard.ui.state.conversations import pasted_lines, unscored
from icem_guard.ui.state.shelf import Shelf
from icem_guard.ui.state.store import Store
from icem_guard.ui.state.transfers import Transfer, free_name, hidden
from icem_guard.ui.workshop import Workshop

Outcome = TypeVar("Outcome")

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


@dataclass
class Attempt(Generic[Outcome]):
    """A job, with what it was given. Once either differs from what is on show, its result is old."""

    job: Job[Outcome]
    guard: str
    conversations: object = None


class Guards:
    def __init__(self, store: Store, shelf: Shelf, workshop: Workshop) -> None:
        self._store, self._shelf, self._workshop = store, shelf, workshop
        self.shipped = sorted(shipped_guards(), key=lambda name: name != _FIRST_SHIPPED)
        # The owner's own, and their edits of the shipped ones.
        self.edited = {name: record["text"] for name, record in store.all("guard").items()}
        saved = store.get("choice", "guard")
        self.name: str = saved["name"] if saved.get("name") in self.names else self.shipped[0]
        self.pasted: str = saved.get("pasted", "")
        self.file = store.get("conversations", "uploaded")
        self.examples: Attempt[list[Tested]] | None = None
        self.findings: Attempt[Findings] | None = None
        self._loaded: tuple[object, Guard] | None = None

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.shipped, *self.edited]))

    @property
    def text(self) -> str:
        if self.name in self.edited:
            return str(self.edited[self.name])
        return locate_guard(self.name).read_text(encoding="utf-8")

    @property
    def jobs(self) -> list[Job[Any]]:
        return [attempt.job for attempt in (self.examples, self.findings) if attempt]

    def is_old(self, attempt: Attempt[Any]) -> bool:
        return attempt.guard != self.text or attempt.conversations not in (None, self._conversations)

    def choose(self, name: str) -> None:
        if name not in self.names:
            raise ICEMError("That guard is no longer in your workspace.")
        if name != self.name:
            self.stop()
            self.name, self.examples, self.findings = name, None, None
        self._note()

    def edit(self, name: str, text: str) -> None:
        _check_length("A guard", text)
        if name not in self.names:
            raise ICEMError("That guard is no longer in your workspace.")
        self._put(name, text)

    def add(self, upload: Transfer | None = None) -> None:
        """From a file, or else a small one to start from."""
        if len(self.edited) >= MAX_GUARDS:
            raise ICEMError(f"A workspace holds at most {MAX_GUARDS} guards. Delete one first.")
        name = free_name(Path(upload.name).stem if upload else "my-guard", self.names)
        text = _decoded(upload) if upload else _STARTER.format(name=name)
        _check_length("A guard", text)
        self._put(name, text)
        self.choose(name)

    def delete(self, name: str) -> None:
        """A shipped guard goes back to how it was shipped."""
        self._store.drop("guard", name)
        self.edited.pop(name, None)
        self.choose(self.name if self.name in self.names else self.shipped[0])

    def paste(self, text: str) -> None:
        _check_length("Pasted text", text)
        self.pasted = text
        self._note()

    def take_conversations(self, upload: Transfer) -> None:
        with self._store.filling("conversations", "uploaded") as folder:
            lines = _lines_of(upload.save_in(folder))
            if not any(map(_is_conversation, lines)):
                raise ICEMError(
                    f'{upload.name} holds no conversations. Put each {{"messages": [...]}} on one line.'
                )
        self.file = {"name": upload.name, "count": len(lines), "digest": xxh3_64_hexdigest(upload.content)}
        self._store.put("conversations", "uploaded", self.file)

    def drop_conversations(self) -> None:
        self._store.drop("conversations", "uploaded")
        self.file = {}

    def run_examples(self) -> None:
        self.examples = self._attempt(self.examples, run_examples)

    def check(self) -> None:
        lines = [("Pasted", line) for line in pasted_lines(self.pasted)]
        if self.file:
            path = self._store.folder("conversations", "uploaded") / self.file["name"]
            lines += [(self.file["name"], line) for line in _lines_of(path)]
        if not lines:
            raise ICEMError("Paste a conversation, or upload a file of them.")
        self.findings = self._attempt(self.findings, partial(check_lines, self.text, lines))
        self.findings.conversations = self._conversations

    def refute(self, conversation: int, place: int, label: str) -> None:
        """Adds the message as an example that expects its other findings, and not this one."""
        attempt = self.findings
        findings = attempt.job.result if attempt else None
        if attempt is None or findings is None or self.is_old(attempt):
            raise ICEMError("These findings are old. Check the conversations again.")
        refuted = {*findings.refuted, (conversation, place, label)}
        # All are added afresh, since two findings of one message must make one example.
        text = findings.guard
        for where in sorted({where[:2] for where in refuted}):
            wrong = {other for *at, other in refuted if tuple(at) == where}
            text = findings.noted[where[0]].as_example_in(text, where[1], wrong)
        self.edit(self.name, text)
        # Only examples were added, so the findings still hold.
        attempt.guard = text
        findings.refuted.update(refuted)
        self.run_examples()

    def stop(self) -> None:
        for job in self.jobs:
            job.cancel()

    @property
    def _conversations(self) -> object:
        return self.pasted, self.file

    def _attempt(
        self, earlier: Attempt[Any] | None, work: Callable[[Guard, Progress], Outcome]
    ) -> Attempt[Outcome]:
        text = self.text

        def loading_first(progress: Progress) -> Outcome:
            progress("Loading the guard", 0, 0)
            # A loaded guard remembers what it has read.
            if self._loaded is None or self._loaded[0] != (text, self._shelf.records):
                self._loaded = (text, self._shelf.records), load_guard(text, self._shelf, self._workshop)
            return work(self._loaded[1], progress)

        attempt = Attempt(self._workshop.guarding.submit(loading_first), text)
        if earlier:
            earlier.job.cancel()
        return attempt

    def _put(self, name: str, text: str) -> None:
        self._store.put("guard", name, {"text": text})
        self.edited[name] = text

    def _note(self) -> None:
        self._store.put("choice", "guard", {"name": self.name, "pasted": self.pasted})


def _check_length(what: str, text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise ICEMError(
            f"{what} may have {MAX_CHARACTERS:,} characters here, and this would have {len(text):,}."
        )


def _decoded(upload: Transfer) -> str:
    try:
        return upload.content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeError:
        raise ICEMError(f"{upload.name} is not UTF-8 text. Save it again as UTF-8.") from None


def _lines_of(path: Path) -> list[Line]:
    with hidden(path.parent):
        lines = list(islice(conversation_lines(path), MAX_CONVERSATIONS + 1))
    if len(lines) > MAX_CONVERSATIONS:
        raise ICEMError(
            f"{path.name} is past the page's limit of {MAX_CONVERSATIONS:,} conversations. Split it."
        )
    return list(map(unscored, lines))


def _is_conversation(line: Line) -> bool:
    try:
        read_conversation(line)
    except ICEMError:
        return False
    return True
