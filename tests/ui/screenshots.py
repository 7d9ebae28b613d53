"""Takes the docs' pictures: python -m tests.ui.screenshots FOLDER [--every-look]"""

import shutil
import tempfile
from pathlib import Path

import typer
from playwright.sync_api import expect, sync_playwright

from tests.ui.driving import PATIENCE_SECONDS, Visit, served, write_reviews

CONCEPTS = "good_food: The food was good. => positive\nbad_service: The service was bad. => negative"


def tour(visit, reviews):
    """Yields each tab's name once there is something on it to see."""
    visit.rule.fill("bad_service => negative")
    visit.rule.press("Enter")
    for column in (visit.controlled, visit.intervened):
        expect(column.get_by_role("list", name="Checks")).to_be_visible()
    yield "compare"
    visit.tab("Rules")
    visit.upload("Upload a data file", reviews)
    visit.sees("accuracy under the kept policy")
    visit.field("New rule").fill("bad_service => negative")
    visit.press("Add")
    expect(visit.button("Keep")).to_be_visible()
    yield "rules"
    visit.tab("Batch")
    visit.upload("Upload a spreadsheet", reviews)
    visit.sees(reviews.name)
    visit.press("Run")
    visit.sees("Finished")
    yield "batch"
    visit.tab("Train")
    visit.upload("Upload a labelled file", reviews)
    expect(visit.button("Add these as concepts")).to_be_visible()
    visit.page.locator("#concepts textarea").fill(CONCEPTS)
    visit.field("Quick").check()
    visit.press("Start training")
    expect(visit.button("Use this model")).to_be_visible()
    yield "train"


def photograph(visit, path, tallest=None):
    visit.page.mouse.move(0, 0)
    visit.page.wait_for_timeout(500)
    clip = tallest and {"x": 0, "y": 0, "width": visit.page.viewport_size["width"], "height": tallest}
    visit.page.screenshot(path=path, full_page=True, clip=clip)


def main(folder: Path, every_look: bool = False):
    """`every_look` takes each tab whole, light and dark, wide and narrow, to look for faults."""
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with (
        tempfile.TemporaryDirectory() as scratch,
        served(Path(scratch)) as address,
        sync_playwright() as driver,
    ):
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        reviews = write_reviews(Path(scratch) / "reviews.csv", 24)

        def arrive(theme, width):
            visit = Visit(browser, f"{address}/?__theme={theme}", width)
            return visit, tour(visit, reviews)

        if every_look:
            for theme, width in [("light", 1280), ("dark", 1280), ("light", 400), ("dark", 400)]:
                visit, tabs = arrive(theme, width)
                for tab in tabs:
                    photograph(visit, folder / f"{tab}-{theme}-{width}.png")
            return
        visit, tabs = arrive("light", 1280)
        for tab in tabs:
            photograph(visit, folder / f"{tab}.png", tallest=1300)
        visit, tabs = arrive("dark", 400)
        next(tabs)
        visit.controlled.evaluate("column => column.scrollIntoView()")
        visit.page.screenshot(path=folder / "narrow.png")


if __name__ == "__main__":
    typer.run(main)
