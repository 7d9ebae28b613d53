import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["rules", "restaurant", "--device", "cpu"], ["--help"]])
def test_stdout_on_a_full_disk_is_one_error(arguments):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "icem_guard.cli", *arguments]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1] == "Error: Cannot write to standard output: No space left on device."
    assert "Traceback" not in done.stderr
