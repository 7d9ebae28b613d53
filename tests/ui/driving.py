"""Starts the page, and works it as a person would."""

import csv
import itertools
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

# Enough for an LLM on a busy machine. Nothing waits this long unless it is failing.
PATIENCE_SECONDS = 150
APP = Path(__file__).parents[2] / "app.py"

_FOOD = [("The pasta was superb", 1), ("The soup was cold and bland", 0), ("The curry was delicious", 1)]
_SERVICE = [("our waiter was rude and slow", 1), ("the staff were lovely", 0)]


def write_reviews(path, count, text_column="review"):
    """The label is positive only with good food and no bad service."""
    kinds = itertools.cycle(itertools.product(_FOOD, _SERVICE))
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["id", text_column, "label", "good_food", "bad_service"])
        for number, ((food, good), (service, bad)) in zip(range(count), kinds, strict=False):
            label = "positive" if good and not bad else "negative"
            rows.writerow([number, f"{food}, and {service} at table {number}.", label, good, bad])
    return path


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)


def finished(job):
    wait_until(lambda: not job.active)
    assert job.status == "done", job.error
    return job.result


@contextmanager
def served(folder, *options):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    log = folder / "log.txt"
    settings = {"GRADIO_SERVER_PORT": str(port), "GRADIO_TEMP_DIR": str(folder / "gradio")}
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, APP, "--no-browser", "--device", "cpu", *options],
            env={**os.environ, **settings},
            cwd=folder,
            stdout=output,
            stderr=output,
        )
    try:
        wait_until(lambda: "The workbench is at" in log.read_text() or server.poll() is not None)
        assert f"http://127.0.0.1:{port}/" in log.read_text(), log.read_text()
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait(PATIENCE_SECONDS)
    assert "Traceback" not in log.read_text(), log.read_text()


class Visit:
    def __init__(self, browser, address, width):
        self.faults = []
        self.page = page = browser.new_context(
            viewport={"width": width, "height": 900}, reduced_motion="reduce"
        ).new_page()
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("pageerror", self.faults.append)
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: address in sent.url or self.faults.append(sent.url))
        page.goto(address)
        self.controlled = page.get_by_role("region", name="Controlled")
        self.intervened = page.get_by_role("region", name="Intervened")
        self.text, self.rule = page.locator("#text textarea"), page.locator("#rule input")
        expect(self.controlled).to_be_visible()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def press(self, name, within=None):
        self.button(name, within).click()

    def field(self, label):
        return self.page.get_by_label(label).filter(visible=True)

    def choose(self, label, option):
        self.page.get_by_label(label, exact=True).filter(visible=True).click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def row(self, name):
        return self.page.get_by_role("row", name=name, exact=True)

    def sees(self, words):
        expect(self.page.get_by_text(words).filter(visible=True).first).to_be_visible()

    def upload(self, button, path):
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files(path)

    def download(self, button, folder):
        with self.page.expect_download() as download:
            self.press(button)
        path = folder / download.value.suggested_filename
        download.value.save_as(path)
        return path
