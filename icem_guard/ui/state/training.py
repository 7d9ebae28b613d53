"""From files and typed concepts to a model of the owner's own."""

import uuid
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from icem_guard.compute.progress import Progress
from icem_guard.errors import ICEMError, first_problem
from icem_guard.evaluation.batches import annotate_each
from icem_guard.generation.proposal import propose_task
from icem_guard.logic.names import name_key
from icem_guard.logic.task import Task
from icem_guard.model import ICEM
from icem_guard.nn.heads import DEFAULT_HEAD, HEADS, HeadName
from icem_guard.ui.jobs import Job, listening
from icem_guard.ui.services import Services
from icem_guard.ui.state.concept_lines import read_concepts
from icem_guard.ui.state.files import Files
from icem_guard.ui.state.models import Models
from icem_guard.ui.state.store import Store
from icem_guard.ui.state.training_data import TrainingData
from icem_guard.ui.state.transfers import free_name

PREVIEW_ROWS = 6


class Form(BaseModel, frozen=True, extra="forbid"):
    name: str = Field("", max_length=60)
    description: str = Field("", max_length=500)
    concepts: str = Field("", max_length=20_000)
    none_of_these: str | None = None
    head: HeadName = DEFAULT_HEAD
    thorough: bool = True


class Preview(NamedTuple):
    concepts: list[str]
    # Each row's text, label and scores.
    rows: list[tuple[str, str, list[float]]]


class Training:
    def __init__(self, store: Store, files: Files, models: Models, services: Services) -> None:
        self._store, self._files, self._models, self._services = store, files, models, services
        self.form = Form(**store.get("choice", "training"))
        self.proposal: Job[Task] | None = None
        self.preview: Job[Preview] | None = None
        # Its result is the new model's name.
        self.job: Job[str] | None = None
        self._data: tuple[object, TrainingData] | None = None
        self._previewed: object = None

    @property
    def jobs(self) -> list[Job[Any]]:
        return [job for job in (self.proposal, self.preview, self.job) if job]

    @property
    def data(self) -> TrainingData:
        sheets = self._files.sheet("labelled"), self._files.sheet("pool")
        basis = [sheet and (sheet.key, sheet.choices) for sheet in sheets]
        if self._data is None or self._data[0] != basis:
            if self._data:
                self._clear_failures()
            self._data = basis, TrainingData(*sheets)
        return self._data[1]

    @property
    def preview_is_old(self) -> bool:
        return self._previewed != (self.data, self.form.concepts)

    def fill(self, **fields: Any) -> None:
        try:
            self.form = Form(**{**self.form.model_dump(), **fields})
        except ValidationError as error:
            raise ICEMError(f"That does not fit the field {first_problem(error)}.") from None
        self._store.put("choice", "training", self.form.model_dump())
        self._clear_failures()

    def propose(self) -> None:
        services, data, description = self._services, self.data, self.form.description
        data.check()
        if not data.labels:
            raise ICEMError("Concepts are proposed for labels. With no label column, write them yourself.")
        if not description.strip():
            raise ICEMError("Say in a sentence what the labels mean, so that the LLM knows what to propose.")
        samples = data.samples(PREVIEW_ROWS)

        def work(progress: Progress) -> Task:
            options: dict[str, Any] = {"llm": services.llm, "device": services.device, "progress": progress}
            return propose_task(description, list(samples), samples, **options)

        self.proposal = _replacing(self.proposal, services.writing.submit(work))

    def try_concepts(self) -> None:
        services, task = self._services, _task(self.form, self.data, "preview")
        rows = self.data.mixed_samples(PREVIEW_ROWS)

        def work(progress: Progress) -> Preview:
            progress("Loading the annotator", 0, 0)
            annotator = services.annotator()
            preview: list[tuple[str, str, list[float]]] = []
            for text, label in rows:
                progress("Reading", len(preview), len(rows))
                scores, failures = annotate_each(annotator, task, [text])
                if failures:
                    raise failures[0]
                preview.append((text, label, scores[0].tolist()))
            return Preview(list(task.concepts), preview)

        self.preview = _replacing(self.preview, services.reading.submit(work))
        self._previewed = self.data, self.form.concepts

    def train(self) -> None:
        if self.job and self.job.active:
            return  # A second press has nothing to add to the bar that shows.
        if sheet := self.data.unasked:
            raise ICEMError(f"Say which column of {sheet.name} holds the labels, or choose (none).")
        files = [self._files.chosen.get(use) for use in ("labelled", "pool")]
        self._start(self.form, self.data, {"form": self.form.model_dump(), "files": files})

    def resume(self) -> None:
        """Starts again a training that the server was stopped in. Only once, in case it was the cause."""
        for key, order in self._store.all("order").items():
            self._store.drop("order", key)
            with suppress(ICEMError):
                labelled, pool = (self._files.open(key) if key else None for key in order["files"])
                self._start(Form(**order["form"]), TrainingData(labelled, pool), {})

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()
            self._store.drop_all("order")

    def _start(self, form: Form, data: TrainingData, order: dict[str, Any]) -> None:
        data.check()
        self._models.check_room()
        wanted = form.name.strip() or data.sheets[0].name.rpartition(".")[0]
        task, services = _task(form, data, free_name(wanted, self._models.names)), self._services
        if HEADS[form.head].needs_labels and not data.labels:
            raise ICEMError(
                f"'{HEADS[form.head].title}' is learned from labels. Choose '{HEADS[DEFAULT_HEAD].title}'."
            )
        notices: list[str] = []
        with listening(notices):
            examples, pool = data.examples(task), data.pool(task)
        example = data.mixed_samples(1)[0][0]
        sources = " and ".join(sheet.name for sheet in data.sheets)
        origin = f"{'Thorough' if form.thorough else 'Quick'} training on {sources}"
        options: dict[str, Any] = {"head": form.head, "tune": form.thorough, "device": services.device}
        # With every concept given, naming an annotator would only earn a warning that it is not used.
        if pool or examples is None or not (examples.concepts >= 0).all():
            options["annotator"] = services.annotator_source

        key = uuid.uuid4().hex

        def work(progress: Progress) -> str:
            try:
                with listening(notices):
                    progress("Preparing", 0, 0)
                    model = ICEM.train(task, examples, unlabelled=pool, progress=progress, **options)
                progress("Saving", 0, 0)
                return self._models.add(model, task.name, example, origin, notices)
            finally:
                self._store.drop("order", key)

        if order:
            self._store.put("order", key, order)
        try:
            self.job = services.training.submit(work)
        except ICEMError:
            self._store.drop("order", key)
            raise

    def _clear_failures(self) -> None:
        """Whatever was changed may have been the cause."""
        self.proposal, self.preview, self.job = map(_unless_halted, (self.proposal, self.preview, self.job))


def _task(form: Form, data: TrainingData, name: str) -> Task:
    data.check()
    concepts = read_concepts(form.concepts)
    labels = list(data.labels)
    if data.labelled is None:
        # With no labelled row, the labels are those that the concepts point to.
        named = (concept.supports for concept in concepts.values() if concept.supports)
        labels = list({name_key(label): label for label in named}.values())
    return Task(
        name=name,
        description=form.description.strip() or None,
        labels=tuple(labels),
        none_of_these=form.none_of_these if form.none_of_these in data.labels else None,
        concepts=concepts,
    )


def _unless_halted(job: Job[Any] | None) -> Job[Any] | None:
    return None if job and job.halted else job


def _replacing(earlier: Job[Any] | None, job: Job[Any]) -> Job[Any]:
    if earlier:
        earlier.cancel()
    return job
