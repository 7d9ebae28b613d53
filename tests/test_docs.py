"""Runs each page's `icem-guard` commands (```sh) and programs (```python), in order, in a scratch folder.

An ```output block is what the program before it prints, with … for an LLM's own words.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from icem_guard.cli import main
from icem_guard.llms import DEFAULT_LLM, load_llm

ROOT = Path(__file__).parent.parent
PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("models/*/README.md")),
]


def examples(page):
    pattern = r"^```(python|sh)\n(.*?)^```(?:\s+```output\n(.*?)^```)?"
    blocks = re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    # Other pages' commands need the reader's own files.
    return [block for block in blocks if block[0] == "python" or page.stem.endswith("tutorial")]


def name(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def default_llm():
    return load_llm(DEFAULT_LLM)


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=name)
def test_a_pages_examples_run(page, default_llm, tmp_path, monkeypatch, capsys):
    if page.stem == "tutorial":
        shutil.copytree(page.with_suffix(""), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code, output in examples(page):
        if language == "python":
            capsys.readouterr()
            exec(compile(code, str(page), "exec"), namespace)
            printed = capsys.readouterr().out
            expected = "(?s:.+)".join(map(re.escape, output.split("…")))
            assert not output or re.fullmatch(expected, printed), printed
            continue
        for command in code.splitlines():
            with pytest.raises(SystemExit) as exit:
                main(shlex.split(command)[1:])
            assert exit.value.code == 0


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_a_pages_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
