"""Works the page with no browser: it calls the listeners of Gradio's components, and keeps the drawings."""

import asyncio
import base64
import csv
import functools
import html
import io
import itertools
import re
import time
import uuid
from pathlib import Path
from types import SimpleNamespace

import gradio as gr

from icem_guard.ui.app import lay_out
from icem_guard.ui.state.window import TABS

# Enough for a model on a busy machine. Nothing waits this long unless it is failing.
PATIENCE_SECONDS = 600
CONCEPTS = "good_food: The food was good. => positive\nbad_service: The service was bad. => negative"
OFF_TOPIC = "The committee will publish the revised railway timetable in March."

_FOOD = [("The pasta was superb", 1), ("The soup was cold and bland", 0), ("The curry was delicious", 1)]
_SERVICE = [("our waiter was rude and slow", 1), ("the staff were lovely", 0)]
# Under these pins, the tests know which rule decides each of the reviews below, whatever the model learned.
PINS = "pin: [bad_food => negative, good_food => positive]"


def write_reviews(path, count, text_column="review", columns=("label", "good_food", "bad_service")):
    """The label is positive only with good food and no bad service. PINS gets rows 0 and 4 of six wrong."""
    kinds = itertools.cycle(itertools.product(_FOOD, _SERVICE))
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.DictWriter(file, ["id", text_column, *columns], extrasaction="ignore")
        rows.writeheader()
        for number, ((food, good), (service, bad)) in zip(range(count), kinds, strict=False):
            given = {
                "label": "positive" if good and not bad else "negative",
                "good_food": good,
                "bad_service": bad,
            }
            rows.writerow({"id": number, text_column: f"{food}, and {service} at table {number}.", **given})
    return path


def read_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)


def finished(job):
    wait_until(lambda: not job.active)
    assert job.status == "done", job.error
    return job.result


def plain(markup):
    markup = re.sub(r"<style>.*?</style>|</?(span|mark|code)\b[^>]*>", "", markup, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


# Laying the page out takes a second, so all tests share one, over whichever workspaces are in use.
_in_use = SimpleNamespace(services=None)


@functools.cache
def _blocks():
    async def inside_a_loop():
        """With none running, Gradio opens loops that it never closes."""
        return lay_out(_in_use)

    return asyncio.run(inside_a_loop())


class HeadlessPage:
    def __init__(self, workspaces, login="me"):
        self._workspaces, self._request = (
            workspaces,
            gr.Request(username=login, session_hash=uuid.uuid4().hex),
        )
        self._changed, self._stamp, self.status = {}, {"sent": 0, "seen": 0, "secret": ""}, {}
        self._tabs = next(block for block in _blocks().blocks.values() if isinstance(block, gr.Tabs))
        self.look()

    @property
    def workspace(self):
        return self._workspaces.of(f"login {self._request.username}")

    @property
    def window(self):
        return self.workspace.sessions[self._request.session_hash].window

    def look(self):
        self._call(next(each for each in _blocks().fns.values() if each.name == "look"))

    def finish(self):
        """Keeps looking for as long as the page would."""
        self.look()
        while self.status["jobs"]:
            wait_until(lambda: not self.workspace.is_busy)
            self.look()

    def markup(self, within=None):
        values = [self._get(block, "value") for block in self._shown(gr.HTML | gr.Dataframe, within)]
        rows = (value["data"] if isinstance(value, dict) else [[value or ""]] for value in values)
        return " ".join(str(cell) for row in itertools.chain(*rows) for cell in row)

    def text(self, within=None):
        """Of all that is on show, of the part with that id, or of the section with that label."""
        section = re.search(f'<section[^>]*aria-label="{within}">(.*?)</section>', self.markup(), re.DOTALL)
        return plain(section[1] if section else self.markup(within))

    def rows(self):
        return [[plain(str(cell)) for cell in row] for row in self._table()[1]]

    def value(self, name):
        return self._get(self._control(name), "value")

    def choices(self, name):
        given = self._get(self._control(name), "choices")
        return dict(choice if isinstance(choice, tuple) else (choice, choice) for choice in given)

    def offers(self, name):
        return any(self._get(block, "value") == name for block in self._shown(gr.Button))

    def press(self, name, within=None):
        """A tab, a button, or a button in a view. Returns what it downloads."""
        if name.lower() in TABS:
            self._changed.setdefault(self._tabs, {})["selected"] = name.lower()
            return self._fire(self._tabs, "select", index=TABS.index(name.lower()))
        for block in self._shown(gr.Button | gr.HTML, within):
            if isinstance(block, gr.Button) and self._get(block, "value") == name:
                return self._fire(block, "click")
            for attributes, inside in re.findall(
                r"(?s)<button([^>]*)>(.*?)</button>", self._get(block, "value")
            ):
                if plain(inside) == name or f'aria-label="{name}"' in attributes:
                    return self._fire(block, "click", value=re.search("value='(.*?)'", attributes)[1])
        raise AssertionError(f"There is no '{name}' in: {self.text(within)}")

    def fill(self, name, value):
        self._changed.setdefault(control := self._control(name), {})["value"] = value
        self._fire(control, "input")

    def choose(self, name, words):
        self.fill(name, self.choices(name)[words])

    def tick(self, name, words):
        value = self.choices(name)[words]
        assert self._get(self._control(name), "interactive")
        self._fire(self._control(name), "select", value=value, selected=value not in self.value(name))

    def select(self, words):
        """The first row of the table that has these words in it."""
        table, rows = self._table()
        self._fire(table, "select", row_value=next(row for row in rows if words in plain(str(row))))

    def upload(self, button, file, content=None):
        name, content = (file.name, file.read_bytes()) if content is None else (file, content)
        path = Path((control := self._control(button)).GRADIO_CACHE, uuid.uuid4().hex)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        self._changed[control] = {"value": {"path": str(path), "orig_name": name}}
        self._fire(control, "upload")
        assert not path.exists()

    def pin(self, policy=PINS):
        self.press("Rules")
        self.upload("Upload a policy", "policy.yaml", policy)
        self.press("Keep")

    def _table(self):
        [table] = self._shown(gr.Dataframe)
        return table, self._get(table, "value")["data"]

    def _get(self, block, name):
        return self._changed.get(block, {}).get(name, getattr(block, name, None))

    def _shown(self, kind, within=None):
        def is_shown(block):
            closed = isinstance(block, gr.Tab) and block.id != self._get(self._tabs, "selected")
            absent = "absent" in (self._get(block, "elem_classes") or ())
            return self._get(block, "visible") is not False and not closed and not absent

        found = []
        for block in _blocks().blocks.values():
            path = [block]
            while path[-1].parent:
                path.append(path[-1].parent)
            if (
                isinstance(block, kind)
                and all(map(is_shown, path))
                and within in [None, *(b.elem_id for b in path)]
            ):
                found.append(block)
        return found

    def _control(self, name):
        named = (
            b for b in self._shown(gr.components.Component) if name in (b.elem_id, self._get(b, "label"))
        )
        control = next(named, None)
        assert control, f"There is no '{name}' on show."
        return control

    def _listener(self, block, event):
        return next(each for each in _blocks().fns.values() if (block._id, event) in each.targets and each.fn)

    def _fire(self, block, event, **data):
        assert self._get(block, "interactive") is not False or isinstance(block, gr.Dataframe)
        self._stamp["sent"] += 1
        return self._call(self._listener(block, event), gr.EventData(block, data))

    def _call(self, listener, *event):
        _in_use.of = self._workspaces.of
        values = [self._get(block, "value") for block in listener.inputs[1:]]
        signal, *download = listener.fn(self._request, *event, self._stamp, *values).items()
        *changes, (_, self.status) = (
            self._listener(signal[0], "change").fn(self._request, self._stamp).items()
        )
        self._stamp["seen"] = self.status["drawn"]
        for block, props in changes:
            assert block in self._listener(signal[0], "change").outputs
            self._changed.setdefault(block, {}).update(props)
        assert "Something unexpected" not in self.text("notice")
        file = download and download[0][1]
        return base64.b64decode(file["content"]) if file else None
