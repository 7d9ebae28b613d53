"""Starts the page, and works it in a browser as a person would."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.ui.headless import PATIENCE_SECONDS, wait_until

APP = Path(__file__).parents[2] / "app.py"
EVENTS = re.compile("/gradio_api/run/")


class Server:
    """`python app.py`, with its workspaces in `folder`. It keeps its port over a restart."""

    def __init__(self, folder, *options, environment=None, app=APP):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.address, self._folder, self._options = f"http://127.0.0.1:{self.port}", folder, options
        settings = {"GRADIO_SERVER_PORT": str(self.port), "ICEM_WORKSPACES": str(folder / "workspaces")}
        # A server that is killed leaves its temporary files behind.
        self._environment = {**os.environ, "TMPDIR": str(folder), **settings, **(environment or {})}
        self._app, self._log = app, folder / "log.txt"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self._log.open("w") as output:
            self._process = subprocess.Popen(
                [sys.executable, self._app, "--no-browser", "--device", "cpu", *self._options],
                env=self._environment,
                cwd=self._folder,
                stdout=output,
                stderr=output,
            )
        try:
            wait_until(lambda: self.address in self._log.read_text() or self._process.poll() is not None)
            assert self.address in self._log.read_text(), self._log.read_text()
        except BaseException:
            self._process.kill()
            raise

    def stop(self):
        """With no warning, as a crash or a power cut would."""
        self._process.kill()
        self._process.wait(PATIENCE_SECONDS)
        assert "Traceback" not in self._log.read_text(), self._log.read_text()


class Visit:
    """One browser, with cookies of its own."""

    def __init__(self, browser, address, width=1280, *, signing_in=False, **looks):
        self.faults = []
        context = browser.new_context(
            viewport={"width": width, "height": 900}, reduced_motion="reduce", **looks
        )
        self.page = page = context.new_page()
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("pageerror", self.faults.append)
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.on(
            "request", lambda sent: sent.url.startswith(address.rstrip("/")) or self.faults.append(sent.url)
        )
        self.controlled = page.get_by_role("region", name="Controlled")
        self.intervened = page.get_by_role("region", name="Intervened")
        self.text, self.rule = page.locator("#text textarea"), self.field("Rule")
        self.notice = page.locator("#notice").first
        page.goto(address)
        if not signing_in:
            self.settle()

    def settle(self):
        """Until every action so far has been done and drawn."""
        expect(self.page.locator("#icem[aria-busy=false]")).to_be_attached()

    def finish(self):
        """Until every job has ended too."""
        expect(self.page.locator("#icem[aria-busy=false][data-jobs=false]")).to_be_attached()

    def reload(self):
        self.page.reload()
        self.settle()

    def tab(self, name):
        self.click(self.page.get_by_role("tab", name=name))

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def click(self, control):
        self.settle()
        control.click()
        self.settle()

    def press(self, name, within=None):
        self.click(self.button(name, within))

    def field(self, label):
        return self.page.get_by_role("textbox", name=label, exact=True)

    def menu(self, label):
        return self.page.get_by_role("combobox", name=label, exact=True)

    def choose(self, label, option):
        self.menu(label).click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def options(self, label):
        self.menu(label).click()
        expect(self.page.get_by_role("option").first).to_be_visible()
        names = [option.get_attribute("aria-label") for option in self.page.get_by_role("option").all()]
        self.menu(label).blur()
        return names

    def radio(self, name):
        return self.page.get_by_role("radio", name=name)

    def row(self, words):
        """Of the table on show."""
        return self.page.locator(".virtual-row", has_text=words).filter(visible=True).first

    def select(self, words):
        self.click(self.row(words).locator(".body-cell").nth(1))

    def switch(self, name):
        return self.page.locator(".switches").get_by_role("checkbox", name=name, exact=True)

    def sees(self, words):
        expect(self.page.get_by_text(words).filter(visible=True).first).to_be_visible()

    def choose_file(self, button, path):
        self.settle()
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files(path)

    def upload(self, button, path):
        with self.page.expect_response(
            lambda sent: "/run/" in sent.url and "orig_name" in sent.request.post_data
        ):
            self.choose_file(button, path)
        self.settle()

    def download(self, button, folder):
        with self.page.expect_download() as download:
            self.press(button)
        path = folder / download.value.suggested_filename
        download.value.save_as(path)
        return path
