"""From a labelled file and typed concepts to a model."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError
from icem_guard.generation.proposal import propose_task
from icem_guard.logic.names import name_key
from icem_guard.logic.task import Concept, Task, statements_of
from icem_guard.model import ICEM
from icem_guard.nn.heads import HeadName
from icem_guard.reading.annotators import load_annotator
from icem_guard.reading.annotators.cache import annotate
from icem_guard.tables.cells import trimmed
from icem_guard.ui.jobs import Job
from icem_guard.ui.state.uploads import Sheet
from icem_guard.ui.workshop import Workshop

MAX_LABELS = 20
MAX_CONCEPTS = 40
PREVIEW_ROWS = 6
_MAX_LINE_CHARACTERS = 400
_MARKS = {"", "0", "1", "yes", "no", "true", "false"}
_LINE = re.compile(r"(?P<name>[^:]*):(?P<statement>.*?)(?:=>(?P<supports>.*))?")


class Preview(NamedTuple):
    concepts: list[str]
    # Each row's text, label and scores.
    rows: list[tuple[str, str, list[float]]]


def read_concepts(typed: str) -> dict[str, Concept]:
    """One concept a line, as `name: statement`, and `=> label` after it if it points to one."""
    concepts: dict[str, Concept] = {}
    for number, line in enumerate(typed.splitlines(), 1):
        if not line.strip():
            continue
        if len(line) > _MAX_LINE_CHARACTERS:
            raise ICEMError(f"Line {number} is longer than {_MAX_LINE_CHARACTERS} characters. Shorten it.")
        found = _LINE.fullmatch(line)
        if not (found and found["name"].strip() and found["statement"].strip()):
            raise ICEMError(f"Line {number} needs a name, a colon, and a sentence that a text can bear out.")
        name = found["name"].strip()
        if name_key(name) in map(name_key, concepts):
            raise ICEMError(f"Line {number} names '{name}' a second time.")
        concepts[name] = Concept(
            statement=found["statement"], supports=(found["supports"] or "").strip() or None
        )
        if len(concepts) > MAX_CONCEPTS:
            raise ICEMError(f"The page trains on at most {MAX_CONCEPTS} concepts.")
    if not concepts:
        raise ICEMError("Write at least one concept, or have some proposed.")
    return concepts


def concept_line(name: str, concept: Concept) -> str:
    line = f"{name}: {' '.join(concept.statement.split())}"
    return f"{line} => {concept.supports}" if concept.supports else line


def with_lines(typed: str, lines: Sequence[str]) -> str:
    """Adds the lines whose concepts are not there yet, and leaves what was typed alone."""
    present = {name_key(line.partition(":")[0]) for line in typed.splitlines()}
    fresh = [line for line in lines if name_key(line.partition(":")[0]) not in present]
    return "\n".join([typed.rstrip(), *fresh] if typed.strip() else fresh)


def folder_name(model: ICEM) -> str:
    """What a downloaded model unpacks to."""
    return re.sub(r"[^\w-]+", "-", model.task.name).strip("-")[:60] or "model"


class Training:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop
        self.sheet: Sheet | None = None
        self.labels: dict[str, int] = {}
        self.none_of_these: str | None = None
        # Columns of nothing but yes and no, which training can learn concepts from.
        self.marked_columns: list[str] = []
        self.proposal: Job[Task] | None = None
        self.preview: Job[Preview] | None = None
        self.job: Job[ICEM] | None = None
        self._earlier_model: ICEM | None = None
        # A text for the trained model to open on.
        self.example = ""

    @property
    def model(self) -> ICEM | None:
        """The last one that finished: a training that fails or is cancelled loses nothing."""
        return (self.job.result if self.job else None) or self._earlier_model

    @property
    def jobs(self) -> list[Job[Any]]:
        return [job for job in (self.proposal, self.preview, self.job) if job]

    @property
    def finds_only_concepts(self) -> bool:
        return self.sheet is not None and self.sheet.label_column is None and bool(self.marked_columns)

    def set_none_of_these(self, label: str | None) -> None:
        self.none_of_these = label if label in self.labels else None

    def load(self, sheet: Sheet) -> None:
        """Takes a file, or a new choice of its columns."""
        self.sheet, self.labels = sheet, {}
        self.marked_columns = [
            column
            for column in sheet.columns
            if column not in (sheet.text_column, sheet.label_column)
            and {""} != {cell.strip().casefold() for cell in sheet.column(column)} <= _MARKS
        ]
        if sheet.label_column is None:
            return
        spellings: dict[str, str] = {}
        typed = filter(None, map(trimmed, sheet.column(sheet.label_column)))
        counts = Counter(spellings.setdefault(name_key(label), label) for label in typed)
        if not 2 <= len(counts) <= MAX_LABELS:
            raise ICEMError(
                f"The page needs 2 to {MAX_LABELS} different labels, and the column "
                f"'{sheet.label_column}' holds {len(counts):,}. Is it the right one?"
            )
        self.labels = dict(sorted(counts.items()))
        self.set_none_of_these(self.none_of_these)

    def labelled_sheet(self) -> Sheet:
        if self.sheet is None:
            raise ICEMError("Upload a labelled file first.")
        if not self.labels and not self.finds_only_concepts:
            raise ICEMError(f"Choose the column of {self.sheet.name} that holds the labels.")
        self.sheet.texts()
        return self.sheet

    def task(self, name: str, description: str, concepts: str) -> Task:
        name = name.strip() or self.labelled_sheet().name.rpartition(".")[0]
        described = description.strip() or None
        return Task(
            name=name,
            description=described,
            labels=tuple(self.labels),
            none_of_these=self.none_of_these if self.labels else None,
            concepts=read_concepts(concepts),
        )

    def propose(self, description: str) -> None:
        workshop, samples = self._workshop, self._texts_by_label()
        if not self.labels:
            raise ICEMError("Concepts are proposed for labels. Choose the column that holds them.")
        if not description.strip():
            raise ICEMError("Say in a sentence what the labels mean, so that the LLM knows what to propose.")

        def work(progress: Progress) -> Task:
            return propose_task(description, list(samples), samples, llm=workshop.llm, device=workshop.device)

        self.proposal = _replacing(self.proposal, lambda: workshop.writing.submit(work))

    def try_concepts(self, task: Task) -> None:
        workshop = self._workshop
        groups = [[(text, label) for text in texts] for label, texts in self._texts_by_label().items()]
        rows = [row for row in chain.from_iterable(zip_longest(*groups)) if row][:PREVIEW_ROWS]
        statements = statements_of(task)

        def work(progress: Progress) -> Preview:
            progress("Loading the annotator", 0, 0)
            annotator = load_annotator(workshop.annotator, workshop.device)
            preview: list[tuple[str, str, list[float]]] = []
            for text, label in rows:
                progress("Reading", len(preview), len(rows))
                scores, failures = annotate(annotator, [text], statements)
                if failures:
                    raise failures[0]
                preview.append((text, label, scores[0].tolist()))
            return Preview(list(task.concepts), preview)

        self.preview = _replacing(self.preview, lambda: workshop.reading.submit(work))

    def train(self, task: Task, head: HeadName, tune: bool | None) -> None:
        if self.job and self.job.active:
            raise ICEMError("A training is under way. Wait for it, or cancel it.")
        workshop, examples = self._workshop, self.labelled_sheet().examples(task)

        def work(progress: Progress) -> ICEM:
            progress("Preparing", 0, 0)
            options: dict[str, Any] = {"annotator": workshop.annotator, "device": workshop.device}
            return ICEM.train(task, examples, head=head, tune=tune, progress=progress, **options)

        self._earlier_model = self.model
        self.job, self.example = workshop.training.submit(work), examples.texts[0]

    def _texts_by_label(self) -> dict[str, list[str]]:
        sheet = self.labelled_sheet()
        if not self.labels:
            return {"": [text for text in sheet.texts() if text.strip()][:PREVIEW_ROWS]}
        grouped: dict[str, list[str]] = {name_key(label): [] for label in self.labels}
        for text, label in zip(sheet.texts(), sheet.column(str(sheet.label_column)), strict=True):
            if text.strip() and trimmed(label):
                grouped[name_key(trimmed(label))].append(text)
        return {label: grouped[name_key(label)][:PREVIEW_ROWS] for label in self.labels}


def _replacing(earlier: Job[Any] | None, submit: Callable[[], Job[Any]]) -> Job[Any]:
    job = submit()
    if earlier:
        earlier.cancel()
    return job
