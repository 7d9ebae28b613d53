import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import needs_program

ROOT = Path(__file__).parent.parent
# A Python of the given version, which stops the install by saying that it was chosen.
PYTHON = """#!/bin/sh
[ "$1" = -c ] && exec {real} -c "import sys; sys.version_info = {version}; $2"
echo "chose {name}" >&2; exit 1
"""


@pytest.mark.parametrize(
    ("pythons", "said"),
    [
        ({"python3": (3, 14, 0), "python3.12": (3, 12, 1)}, "chose python3.12"),
        ({"python3": (3, 13, 5), "python3.11": (3, 11, 0)}, "chose python3\n"),
        ({"python3": (3, 14, 0), "python": (3, 10, 0)}, "needs Python 3.11, 3.12 or 3.13"),
    ],
)
def test_make_picks_a_python_that_suits_or_says_what_is_needed(tmp_path, pythons, said):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    for name, version in pythons.items():
        (tmp_path / name).write_text(PYTHON.format(real=sys.executable, version=version, name=name))
        (tmp_path / name).chmod(0o755)
    command = [needs_program("make"), ".venv/installed"]
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert said in done.stderr
