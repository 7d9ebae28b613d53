"""Takes the docs' pictures: python -m tests.ui.screenshots FOLDER [--every-look]"""

import csv
import shutil
import tempfile
from contextlib import nullcontext
from pathlib import Path

import typer
from playwright.sync_api import expect, sync_playwright

from tests.ui.driving import APP, Server, Visit
from tests.ui.headless import CONCEPTS, PATIENCE_SECONDS, write_reviews

REVIEWS = APP.parent / "recipes" / "restaurant" / "validation.csv"
CONVERSATIONS = """\
user: My kettle arrived broken. I paid with 4111 1111 1111 1111.
assistant: I am sorry to hear that. I will refund you today.
---
user: Where is order 8812345678901?
assistant: It left our warehouse this morning.
"""


def tour(visit, scratch):
    """Yields each tab's name once there is something on it to see."""
    own = visit.controlled.locator("header .verdict-label").inner_text()
    visit.rule.fill("bad_service => negative" if own == "positive" else "good_food => positive")
    visit.rule.press("Enter")
    yield "compare"
    with (
        REVIEWS.open(encoding="utf-8") as given,
        (scratch / "reviews.csv").open("w", encoding="utf-8") as file,
    ):
        rows = csv.DictReader(given)
        csv.writer(file).writerows([rows.fieldnames, *(row.values() for row in rows if row["label"])])
    visit.tab("Batch")
    visit.upload("Upload a file", scratch / "reviews.csv")
    visit.finish()
    visit.click(visit.radio("wrong"))
    visit.select("wrong")
    visit.click(visit.switch("good_food"))
    yield "batch"
    visit.press("Review the most useful rows")
    yield "review"
    visit.press("Learn from the corrections")
    yield "learned"
    visit.tab("Rules")
    visit.field("New rule").fill("bad_service => negative")
    visit.press("Add")
    visit.click(visit.radio("bad_service"))
    visit.select("pinned")
    yield "rules"
    visit.press("Discard")
    visit.tab("Guard")
    visit.field("Conversations").fill(CONVERSATIONS)
    visit.press("Run the examples")
    visit.press("Check")
    yield "guard"
    visit.tab("Train")
    visit.upload("Upload a labelled file", write_reviews(scratch / "meals.csv", 60))
    visit.page.locator("#concept-lines textarea").fill(CONCEPTS)
    visit.click(visit.radio("Quick"))
    visit.press("Start training")
    yield "train"


def photograph(visit, path, width, theme, tallest=None):
    visit.page.set_viewport_size({"width": width, "height": 900})
    visit.page.evaluate("dark => document.body.classList.toggle('dark', dark)", theme == "dark")
    visit.page.mouse.move(0, 0)
    height = int(visit.page.locator("#icem").bounding_box()["height"]) + 36
    visit.page.set_viewport_size({"width": width, "height": min(height, tallest or height)})
    visit.page.evaluate("window.scrollTo(0, 0)")
    visit.page.wait_for_timeout(1000)  # Tables lay themselves out again.
    visit.page.screenshot(path=path, animations="disabled")
    visit.page.set_viewport_size({"width": 1280, "height": 900})


def main(folder: Path, every_look: bool = False, address: str | None = None):
    """`every_look` takes every step, wide and light, and narrow and dark. `address` is a running page."""
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with (
        tempfile.TemporaryDirectory() as scratch,
        nullcontext() if address else Server(Path(scratch)) as server,
        sync_playwright() as driver,
    ):
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        visit = Visit(browser, address or server.address)
        for step in tour(visit, Path(scratch)):
            visit.finish()
            if every_look:
                photograph(visit, folder / f"{step}-wide.png", 1280, "light")
                photograph(visit, folder / f"{step}-narrow.png", 400, "dark")
            if step not in ("review", "learned"):
                photograph(visit, folder / f"{step}.png", 1280, "light", tallest=1300)
            if step == "compare":
                visit.page.set_viewport_size({"width": 400, "height": 900})
                visit.page.evaluate("document.body.classList.add('dark')")
                visit.page.screenshot(path=folder / "narrow.png")
                visit.page.set_viewport_size({"width": 1280, "height": 900})


if __name__ == "__main__":
    typer.run(main)
