import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import MIXED_REVIEW, SMALL_LLM

ROOT = Path(__file__).parent.parent
PROGRAM = f"""
import icem_guard
from icem_guard.langchain import ICEMChain
chain = ICEMChain.load("restaurant", llm={SMALL_LLM!r}, control="constrained")
print(icem_guard.__file__, chain.invoke({{"review": {MIXED_REVIEW!r}}}).label, sep="\\n")
"""


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_chain_runs_when_installed_outside_the_checkout(source, tmp_path):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True)
        [requirement] = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, requirement], check=True
    )
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"bin", "icem_guard"}
    environment = {**os.environ, "PYTHONPATH": str(site)}
    printed = subprocess.check_output(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, text=True
    )
    assert printed.splitlines() == [str(site / "icem_guard" / "__init__.py"), "positive"]
