"""Works the page with no browser. It finds controls in the drawing, and sends what page.js would."""

import base64
import csv
import io
import itertools
import json
import time
import uuid
from html.parser import HTMLParser

from icem_guard.ui.exchange import exchange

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


class Element:
    def __init__(self, tag, attributes, parent):
        self.tag, self.attributes, self.parent, self.children = tag, attributes, parent, []

    @property
    def text(self):
        return " ".join("".join(getattr(child, "spaced", child) for child in self.children).split())

    @property
    def spaced(self):
        return self.text.join("  ") if self.tag not in ("span", "mark", "code") else self._inline

    @property
    def _inline(self):
        return "".join(getattr(child, "spaced", child) for child in self.children)

    @property
    def name(self):
        own = self.attributes.get("aria-label") or self.attributes.get("id")
        return own or (self.parent if self.tag in ("input", "textarea") else self).text

    def walk(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child.walk()

    def place(self):
        return self.attributes.get("data-place") or (self.parent.place() if self.parent else "")


class _Parser(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.root = self._open = Element("root", {}, None)
        self.feed(html)
        assert self._open is self.root, f"<{self._open.tag}> is never closed."

    def handle_starttag(self, tag, attributes):
        self._open.children.append(element := Element(tag, dict(attributes), self._open))
        self._open = self._open if tag in ("input", "br") else element

    def handle_endtag(self, tag):
        assert tag == self._open.tag, f"</{tag}> closes <{self._open.tag}>."
        self._open = self._open.parent

    def handle_data(self, data):
        self._open.children.append(data)


class Sitting:
    def __init__(self, workspaces, owner="me"):
        self._workspaces, self._owner = workspaces, owner
        self._name, self._serials = uuid.uuid4().hex, itertools.count()
        self.send()

    @property
    def workspace(self):
        return self._workspaces.of(self._owner)

    @property
    def window(self):
        return self.workspace.windows[self._name].window

    def send(self, do="", *args, **more):
        sent = {"window": self._name, "serial": next(self._serials), "do": do, "args": args, **more}
        self.reply = exchange(self._workspaces, self._owner, sent)
        self._root = _Parser(self.reply["html"]).root
        assert "Something unexpected" not in self.text()
        assert "did not understand" not in self.text()
        download = self.reply.get("download")
        return download and base64.b64decode(download["content"])

    def finish(self):
        """Keeps looking for as long as the page would."""
        while self.reply["busy"]:
            wait_until(lambda: not self.workspace.busy_tabs)
            self.send()

    def text(self, within=None):
        return self.part(within).text

    def part(self, name):
        """By its id or its aria-label."""
        if name is None:
            return self._root
        named = (part for part in self._root.walk() if name in map(part.attributes.get, ("id", "aria-label")))
        return next(named, None) or _missing(name, self._root)

    def controls(self, name, within=None):
        kinds = {"data-do", "data-field", "data-upload"}
        return [
            part for part in self.part(within).walk() if kinds & part.attributes.keys() and part.name == name
        ]

    def value(self, name):
        return self._control(name, None).attributes["data-value"]

    def press(self, name, within=None):
        control = self._control(name, within)
        shown = [self.value(field[1:])] if (field := control.attributes.get("data-with")) else []
        return self._use(control, "data-do", *shown)

    def fill(self, name, value):
        self._use(self._control(name, None), "data-field", value)

    def upload(self, button, file, content=None):
        name, content = (file.name, file.read_bytes()) if content is None else (file, content)
        content = base64.b64encode(content.encode() if isinstance(content, str) else content).decode()
        self._use(self._control(button, None), "data-upload", file={"name": name, "content": content})

    def pin(self, policy=PINS):
        self.press("Rules")
        self.upload("Upload a policy", "policy.yaml", policy)
        self.press("Keep")

    def _control(self, name, within):
        return next(iter(self.controls(name, within)), None) or _missing(name, self.part(within))

    def _use(self, control, kind, *values, **more):
        assert "disabled" not in control.attributes
        given = json.loads(control.attributes["data-args"])
        return self.send(control.attributes[kind], *given, *values, place=control.place(), **more)


def _missing(name, within):
    raise AssertionError(f"There is no '{name}' in: {within.text}")
