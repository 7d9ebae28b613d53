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
