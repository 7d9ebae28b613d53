"""Copies the site's files to build/pages, laid out as in the repository, so that one link works in both."""

import re
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_LINK = re.compile(r"\]\(([^)#:]+)[)#]")


def gather(folder: Path) -> None:
    """The README, the manual, and whatever those link to."""
    shutil.rmtree(folder, ignore_errors=True)
    waiting = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    while waiting:
        path = waiting.pop().resolve()
        copy = folder / path.relative_to(ROOT)
        if path.is_file() and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
            if path.suffix == ".md":
                waiting += [path.parent / link for link in _LINK.findall(path.read_text(encoding="utf-8"))]


if __name__ == "__main__":
    gather(ROOT / "build" / "pages")
