"""Train: from files of texts to a model that the other tabs can use."""

import gradio as gr

from icem_guard.errors import ICEMError
from icem_guard.nn.heads import HEADS
from icem_guard.ui.controls import card, confirmed, hint, menu, options, progress, small_button, table, view
from icem_guard.ui.markup import render
from icem_guard.ui.page import Action, Drawing, Page
from icem_guard.ui.state.concept_lines import concept_line, with_lines
from icem_guard.ui.state.models import zipped
from icem_guard.ui.state.transfers import Transfer
from icem_guard.ui.state.window import Window
from icem_guard.ui.tabs.files import picker
from icem_guard.ui.tabs.rules import rule_rows


def build(page: Page) -> None:
    hint("Make a model for your own texts. A few labelled rows help, and none are needed.")
    steps = [
        (_texts, "Texts", "Give either file, or both."),
        (_concepts, "Concepts", "The things to look for in a text. The rules will be made of them."),
        (_training, "Training", "Thorough also adjusts the network that reads. It is slower, and better."),
    ]
    for number, (step, title, words) in enumerate(steps, 1):
        with card(f"train-{title.lower()}"):
            view(render("training", "step", number, title, words))
            step(page)
    _models(page)


def _filling(name: str) -> Action:
    return lambda window, value: window.workspace.training.fill(**{name: value})


def _add_lines(window: Window, lines: list[str]) -> None:
    training = window.workspace.training
    training.fill(concepts=with_lines(training.form.concepts, lines))


def _texts(page: Page) -> None:
    with gr.Row(elem_classes="columns"):
        with gr.Column():
            picker(page, "labelled", "A label for each text, or yes-or-no columns.")
        with gr.Column():
            picker(page, "pool", "Texts alone, to learn the concepts from.")
    found, add = view(name="found"), small_button("Add these as concepts", visible=False)
    refusal = gr.Radio(
        label="The label for a text that is off-topic, or that no rule fits", elem_classes="inline"
    )
    page.field(refusal, lambda window, label: window.workspace.training.fill(none_of_these=label or None))
    page.on(
        add.click, lambda w: _add_lines(w, [f"{name}: " for name in w.workspace.training.data.marked_columns])
    )

    @page.draws
    def draw(window: Window) -> Drawing:
        data, chosen = window.workspace.training.data, window.workspace.training.form.none_of_these
        chosen = chosen if chosen in data.labels else None
        return {
            found: render("training", "found", data) if data.sheets else "",
            add: gr.update(visible=bool(data.marked_columns)),
            refusal: options(data.labels, chosen, "no decision", visible=bool(data.labels)),
        }


def _concepts(page: Page) -> None:
    def proposed(window: Window) -> list[str]:
        job = window.workspace.training.proposal
        return (
            [concept_line(*concept) for concept in job.result.concepts.items()] if job and job.result else []
        )

    with gr.Row(elem_classes="entry"):
        example = "Whether a customer is happy with a delivery."
        description = gr.Textbox(label="What the model is for", placeholder=example)
        propose = gr.Button("Propose concepts")
    with gr.Column(elem_id="proposal"):
        progress(page, lambda window: window.workspace.training.proposal, "The LLM is writing")
        ideas = gr.CheckboxGroup(
            interactive=True, label="The LLM's first draft. Add those that make sense", elem_classes="chips"
        )
        notes, add_all = view(), small_button("Add all", visible=False)
    concepts = gr.Textbox(
        label="Concepts, one a line: a name, a colon and a sentence. Add => and a label if it points to one",
        placeholder="late: The parcel came late. => unhappy\npolite: The driver was polite. => happy",
        lines=4,
        autoscroll=False,
        elem_id="concept-lines",
        elem_classes="code",
    )
    preview = gr.Button("Preview on a few rows")
    progress(page, lambda window: window.workspace.training.preview, "Reading")
    previewed = view(name="preview")
    page.field(description, _filling("description"), lambda window: window.workspace.training.propose())
    page.field(concepts, _filling("concepts"))
    page.on(propose.click, lambda window: window.workspace.training.propose())
    page.on(ideas.select, lambda window, box: _add_lines(window, [box.value]), event=True)
    page.on(add_all.click, lambda window: _add_lines(window, proposed(window)))
    page.on(preview.click, lambda window: window.workspace.training.try_concepts())

    @page.draws
    def draw(window: Window) -> Drawing:
        training, lines = window.workspace.training, proposed(window)
        added = [line for line in lines if line in training.form.concepts]
        tried = training.preview and training.preview.result
        return {
            description: training.form.description,
            ideas: gr.update(choices=lines, value=added, visible=bool(lines)),
            notes: render("training", "notices", training.proposal.notices)
            if training.proposal and lines
            else "",
            add_all: gr.update(visible=bool(lines)),
            concepts: training.form.concepts,
            previewed: render("training", "preview", tried, training.preview_is_old) if tried else "",
        }


def _training(page: Page) -> None:
    def train(window: Window) -> None:
        window.workspace.training.train()
        window.fields.pop("trained", None)

    with gr.Row(elem_classes="entry"):
        name = gr.Textbox(label="Name", placeholder="The file's name")
        head = gr.Radio([(head.title, name) for name, head in HEADS.items()], label="Decide by")
        effort = gr.Radio(["Thorough", "Quick"], label="Effort")
        start = gr.Button("Start training", variant="primary")
    progress(page, lambda w: w.workspace.training.job, "Preparing", lambda w: w.workspace.training.cancel())
    notes = view()
    page.field(name, _filling("name"))
    page.field(head, _filling("head"))
    page.field(effort, lambda window, words: window.workspace.training.fill(thorough=words == "Thorough"))
    page.on(start.click, train)

    @page.draws
    def draw(window: Window) -> Drawing:
        form, job = window.workspace.training.form, window.workspace.training.job
        return {
            name: form.name,
            head: form.head,
            effort: "Thorough" if form.thorough else "Quick",
            start: gr.update(interactive=not (job and job.active)),
            notes: render("training", "notices", job.notices) if job and job.status != "done" else "",
        }


def _models(page: Page) -> None:
    def shown(window: Window) -> str:
        """The one that was last on show, even if a training has added another since."""
        if (name := window.fields.get("shown model", "")) not in window.workspace.models.records:
            raise ICEMError("That model is no longer in your workspace.")
        return name

    def use_model(window: Window) -> None:
        window.pick(shown(window))
        window.tab = "compare"

    def download_model(window: Window) -> Transfer:
        state = window.workspace.state_of(shown(window))
        return zipped(state.listed, state.model)

    with card("models") as models:
        with gr.Row():
            chosen, use = menu("Your models"), small_button("Use this model", variant="primary")
            download = small_button("Download the model")
            confirmed(
                page, "Delete", "Yes, delete it and its policy", lambda w: w.workspace.delete_model(shown(w))
            )
        details, rules = view(), table("trained-rules", ["9%", "61%", "15%", "15%"], max_height=420)
    page.field(chosen, lambda window, name: window.fields.update(trained=name))
    use.click(None, js="() => scrollTo(0, 0)")
    page.on(use.click, use_model)
    page.on(download.click, download_model)

    @page.draws
    def draw(window: Window) -> Drawing:
        records, picked = window.workspace.models.records, window.fields.get("trained", "")
        if not records:
            return {models: gr.update(elem_classes=["absent"])}
        name = window.fields["shown model"] = picked if picked in records else next(reversed(records))
        model = window.workspace.state_of(name).model
        return {
            models: gr.update(elem_classes=["card"]),
            chosen: options(reversed(records), name),
            details: render("training", "details", model, records[name]),
            rules: gr.update(value=rule_rows(model, model.rules()), visible=bool(model.rules())),
        }
