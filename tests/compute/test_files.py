import subprocess
import sys

import pytest

from icem_guard.compute.files import replacing


def test_a_file_keeps_its_permissions_and_a_link_its_place(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "real").chmod(0o600)
    (tmp_path / "link").symlink_to("real")
    with replacing(tmp_path / "link") as draft:
        draft.write_text("new")
        assert (tmp_path / "real").read_text() == "old"
    assert (tmp_path / "link").is_symlink()
    assert ((tmp_path / "real").read_text(), (tmp_path / "real").stat().st_mode & 0o777) == ("new", 0o600)


def test_a_file_never_takes_a_folders_place(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "thesis").write_text("years")
    with pytest.raises(IsADirectoryError), replacing(tmp_path / "work") as draft:
        draft.write_text("new")
    assert [path.name for path in tmp_path.rglob("*")] == ["work", "thesis"]


KILLED = """
import os, pathlib, sys
from icem_guard.compute.files import replacing
rename = pathlib.Path.replace
pathlib.Path.replace = lambda path, to: os._exit(9) if to.name == sys.argv[2] else rename(path, to)
with replacing(pathlib.Path(sys.argv[1])) as draft:
    draft.mkdir()
    draft.with_name("rows").touch()
"""


@pytest.mark.parametrize("killed_before_renaming_to", ["old", "model"])
def test_the_next_run_clears_what_a_killed_one_left_and_loses_nothing(tmp_path, killed_before_renaming_to):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "weights").touch()
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "model", killed_before_renaming_to])
    assert list(tmp_path.glob(".icem-*"))
    with replacing(tmp_path / "other") as draft:
        draft.touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model", "other", "weights"]


def test_a_living_runs_scratch_and_a_users_own_folder_are_left_alone(tmp_path):
    (tmp_path / ".icem-my-notes").mkdir()
    (tmp_path / ".icem-my-notes" / "thesis").touch()
    with replacing(tmp_path / "slow") as slow:
        slow.write_text("kept")
        with replacing(tmp_path / "quick") as quick:
            quick.touch()
    assert (tmp_path / "slow").read_text() == "kept"
    assert (tmp_path / ".icem-my-notes" / "thesis").exists()
