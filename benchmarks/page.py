"""How quickly the workbench opens, follows typing and filters, in Chromium: python -m benchmarks.page

Any options go to the page, such as `--llm`.
"""

import csv
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from icem_guard.ui.state.sheets import MAX_ROWS

_ROOT = Path(__file__).parents[1]
_REVIEWS = _ROOT / "recipes" / "restaurant" / "validation.csv"
_TRIES = 20
_PATIENCE_MS = 1_200_000
# Sends one event, and gives the milliseconds until its answer has been drawn and painted.
_TIMED = """async (control, [value]) => {
    const page = control.closest('[aria-busy]'), began = performance.now();
    if (value === null) control.click();
    else Object.assign(control, {value}).dispatchEvent(new Event('input', {bubbles: true}));
    do await new Promise(requestAnimationFrame); while (page.ariaBusy === 'true');
    await new Promise(requestAnimationFrame);
    return performance.now() - began;
}"""


@contextmanager
def _served(folder: Path) -> Iterator[str]:
    command = [sys.executable, str(_ROOT / "app.py"), "--no-browser", "--workspaces", str(folder)]
    command += sys.argv[1:]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield next(word for line in server.stdout for word in line.split() if word.startswith("http"))
        finally:
            server.kill()


def _idle(page: Page) -> None:
    page.wait_for_selector("[aria-busy=false][data-jobs=false]", state="attached")


def _processor_seconds() -> dict[str, float]:
    """Of each process of the server and the browser, on Linux. Other jobs hardly change it."""
    stats = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # It may have just ended.
            stats[path.parent.name] = path.read_text().rpartition(")")[2].split()
    ours = [str(os.getpid())]
    for parent in ours:
        ours += [process for process, fields in stats.items() if fields[1] == parent]
    return {process: sum(map(int, stats[process][11:13])) / os.sysconf("SC_CLK_TCK") for process in ours[1:]}


def _report(what: str, timed: Callable[[int], float]) -> None:
    before = _processor_seconds()
    seconds = [timed(number) / 1000 for number in range(_TRIES)]
    used = sum(now - before.get(process, 0) for process, now in _processor_seconds().items()) / _TRIES
    print(
        f"{what}: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s, "
        f"processor time {used:.2f} s",
        flush=True,
    )


def _time_filters(page: Page, rows: list[dict[str, str]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        many = itertools.islice(itertools.cycle(rows), MAX_ROWS)
        csv.writer(file).writerows([("text", "label"), *((row["text"], row["label"]) for row in many)])
    page.get_by_role("tab", name="Batch").click()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload a file").click()
    chooser.value.set_files(path)
    page.get_by_text(f"accuracy on {MAX_ROWS:,} labelled rows").wait_for()
    _idle(page)
    flags = [page.get_by_role("radio", name=name) for name in ("wrong", "unsure", "all")]
    _report(f"Filtering {MAX_ROWS:,} rows", lambda number: flags[number % 3].evaluate(_TIMED, [None]))


def _ends_alike(browser: Browser, address: str, texts: list[str]) -> bool:
    """Twenty actions as fast as a script can make them, against the same with a wait after each."""
    ends = []
    for patient in (True, False):
        page = browser.new_page()
        page.set_default_timeout(_PATIENCE_MS)
        page.goto(address)
        _idle(page)
        for text in texts[: _TRIES // 4]:
            for step in (
                partial(page.locator("#text textarea").fill, text),
                page.get_by_role("button", name="Reset").click,
                partial(page.locator("#rule textarea").fill, "bad_noise => negative"),
                page.locator("#concepts [name=bad_price]").click,
            ):
                step()
                if patient:
                    _idle(page)
        _idle(page)
        ends.append(page.locator("#compare").inner_text())
        page.close()
    return ends[0] == ends[1]


def main() -> None:
    with _REVIEWS.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.set_default_timeout(_PATIENCE_MS)
        began = time.monotonic()
        with _served(Path(scratch, "workspaces")) as address:
            page.goto(address)
            page.locator("#concepts :checked").first.wait_for()
            print(f"From the command to the example's concepts: {time.monotonic() - began:.1f} s", flush=True)
            box = page.locator("#text textarea")

            def typed(number: int) -> float:
                return float(
                    box.evaluate(_TIMED, [" ".join(row["text"] for row in rows[number : number + 3])])
                )

            _report("Typing, while the LLM loads", typed)
            # A new visitor waits for the example's verdict, after which the LLM is at rest.
            alike = _ends_alike(browser, address, [row["text"] for row in rows])
            print(f"Twenty quick actions end as they would one at a time: {alike}", flush=True)
            _report("Typing", lambda number: typed(number + _TRIES))
            _time_filters(page, rows, Path(scratch, "reviews.csv"))


if __name__ == "__main__":
    main()
