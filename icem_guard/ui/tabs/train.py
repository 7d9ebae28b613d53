"""Train: from a labelled file to a model that the other tabs can use."""

import shutil
from pathlib import Path
from typing import Any

import gradio as gr

from icem_guard.errors import ICEMError
from icem_guard.logic.task import Task
from icem_guard.model import ICEM
from icem_guard.nn.heads import DEFAULT_HEAD, HEADS, HeadName
from icem_guard.ui.jobs import Job
from icem_guard.ui.markup import render
from icem_guard.ui.state.training import concept_line, folder_name, with_lines
from icem_guard.ui.state.uploads import Sheet
from icem_guard.ui.state.visitor import Visitor
from icem_guard.ui.tabs.compare import CompareTab
from icem_guard.ui.tabs.sheet_picker import SheetPicker
from icem_guard.ui.wiring import Action, Updates, Wiring, beside, changed, panel

_HEADS = [(head.title, name) for name, head in HEADS.items()]
_EFFORTS = [("Thorough", "thorough"), ("Quick", "quick")]
_CONCEPTS_HINT = "late: The parcel came late. => unhappy\npolite: The driver was polite. => happy"


class TrainTab:
    def __init__(self, wiring: Wiring, compare: CompareTab) -> None:
        self._wiring, self._compare = wiring, compare
        with gr.Column(elem_classes="card"):
            _step(1, "Labelled texts", "Each row needs a text, and a label or columns of concepts.")
            self._picker = SheetPicker(wiring, "train", "Upload a labelled file", "", labelled=True)
            self._found = panel("found")
        with gr.Column(elem_classes="card"):
            _step(
                2, "Concepts", "The things in a text that decide its label. The rules will be made of them."
            )
            with gr.Row(elem_classes="field-row"):
                self._description = gr.Textbox(
                    label="What the labels mean",
                    placeholder="Whether a customer is happy with a delivery.",
                    max_lines=1,
                    max_length=500,
                    scale=4,
                    min_width=260,
                )
                self._propose = gr.Button("Propose concepts", size="md", scale=0, min_width=170)
            self._proposal_error = wiring.place("proposal-error")
            self._proposal = panel("proposal")
            self._concepts = gr.Textbox(
                label="Concepts",
                info="One a line: a name, a colon and a sentence. Add => and a label if it points to one.",
                placeholder=_CONCEPTS_HINT,
                lines=4,
                elem_id="concepts",
            )
            self._concepts_error = wiring.place("concepts-error")
            with gr.Row(elem_classes="actions"):
                self._try = gr.Button("Preview on a few rows", size="md")
            self._preview = panel("preview")
        with gr.Column(elem_classes="card"):
            _step(
                3, "Training", "Thorough also tunes the encoder. It takes minutes, and finds concepts better."
            )
            with gr.Row():
                self._name = gr.Textbox(
                    label="Name", placeholder="The file's name", max_lines=1, max_length=60
                )
                self._head = gr.Radio(_HEADS, value=DEFAULT_HEAD, label="Decide by", scale=2, min_width=300)
                self._effort = gr.Radio(_EFFORTS, value="thorough", label="Effort")
            with gr.Row(elem_classes="actions"):
                self._train = gr.Button("Start training", variant="primary", size="md")
            self._errors = wiring.place("train-error")
            self._outcome = panel("outcome")

    def connect(self) -> None:
        wiring, picker = self._wiring, self._picker
        task = [self._name, self._description, self._concepts]
        wiring.on(picker.upload.upload, _load, [picker.upload], errors=picker.errors)
        for column in picker.columns:
            wiring.on(column.input, _choose, picker.columns, errors=picker.errors)
        wiring.on(self._propose.click, self._ask, [self._description], errors=self._proposal_error)
        wiring.on(self._try.click, self._start_preview, task, errors=self._concepts_error)
        wiring.on(self._train.click, self._start, [self._head, self._effort, *task], errors=self._errors)
        adding: dict[str, Action] = {
            "add": lambda visitor, typed, lines: {self._concepts: with_lines(typed, lines)},
            "refusal": lambda visitor, typed, label: visitor.training.set_none_of_these(label),
            "cancel": lambda visitor, typed: _cancel(visitor.training.proposal),
        }
        for view in (self._found, self._proposal):
            wiring.on_buttons(view, adding, [self._concepts], errors=self._proposal_error)
        stop_preview: dict[str, Action] = {"cancel": lambda visitor: _cancel(visitor.training.preview)}
        wiring.on_buttons(self._preview, stop_preview, errors=self._concepts_error)
        finishing: dict[str, Action] = {
            "cancel": lambda visitor, text: _cancel(visitor.training.job),
            "download": lambda visitor, text: self._download(visitor),
            "use": self._use,
        }
        wiring.on_buttons(self._outcome, finishing, [self._compare.text], errors=self._errors)

    def draw(self, visitor: Visitor) -> Updates:
        training = visitor.training
        proposed = training.proposal.result if training.proposal else None
        lines = [concept_line(*concept) for concept in proposed.concepts.items()] if proposed else []
        return {
            self._found: render("train", "found", training=training),
            self._proposal: render("train", "proposal", job=training.proposal, lines=lines),
            self._preview: render("train", "preview", job=training.preview),
            self._outcome: render("train", "outcome", job=training.job, model=training.model),
            **self._picker.draw(visitor, training.sheet),
            **changed(visitor, self._train, interactive=not (training.job and training.job.active)),
        }

    def _task(self, visitor: Visitor, *fields: str) -> Task:
        visitor.training.labelled_sheet()
        with beside(self._concepts_error):
            return visitor.training.task(*fields)

    def _ask(self, visitor: Visitor, description: str) -> None:
        visitor.training.propose(description)

    def _start_preview(self, visitor: Visitor, *fields: str) -> None:
        visitor.training.try_concepts(self._task(visitor, *fields))

    def _start(self, visitor: Visitor, head: HeadName, effort: str, *fields: str) -> None:
        visitor.training.train(self._task(visitor, *fields), head, False if effort == "quick" else None)

    def _use(self, visitor: Visitor, text: str) -> Updates:
        self._compare.keep_text(visitor, text)
        visitor.adopt(_trained(visitor), visitor.training.example)
        visitor.tab = "compare"
        return self._compare.show(visitor)

    def _download(self, visitor: Visitor) -> Updates:
        model = _trained(visitor)
        name = folder_name(model)

        def write(path: Path) -> None:
            model.save(path.parent / name)
            shutil.make_archive(str(path.parent / name), "zip", path.parent, name)

        return self._wiring.download(f"{name}.zip", write)


def _step(number: int, title: str, hint: str) -> None:
    heading = render("train", "step", number=number, title=title, hint=hint)
    gr.HTML(heading, elem_classes="panel", js_on_load=None, apply_default_css=False)


def _load(visitor: Visitor, uploaded: str) -> None:
    visitor.training.load(Sheet(uploaded, ["text", visitor.desk.model.task.input]))


def _choose(visitor: Visitor, text_column: str | None, label_column: str | None) -> None:
    if sheet := visitor.training.sheet:
        sheet.choose(text_column, label_column)
        visitor.training.load(sheet)


def _cancel(job: Job[Any] | None) -> None:
    if job:
        job.cancel()


def _trained(visitor: Visitor) -> ICEM:
    if visitor.training.model is None:
        raise ICEMError("No model has been trained yet.")
    return visitor.training.model
