"""Runs each page's `icem-guard` commands (```sh) and programs (```python), in order, in a scratch folder."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from icem_guard.cli import main
from icem_guard.llms import DEFAULT_LLM, load_llm

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("models/*/README.md"))]


def examples(page):
    blocks = re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )
    # Other pages' commands need the reader's own files.
    return [(language, code) for language, code in blocks if language == "python" or page.stem == "tutorial"]


def name(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def default_llm():
    return load_llm(DEFAULT_LLM)


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=name)
def test_a_pages_examples_run(page, default_llm, tmp_path, monkeypatch):
    if page.stem == "tutorial":
        shutil.copytree(page.with_suffix(""), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
            continue
        for command in code.splitlines():
            with pytest.raises(SystemExit) as exit:
                main(shlex.split(command)[1:])
            assert exit.value.code == 0


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_a_pages_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
