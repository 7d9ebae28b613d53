from pathlib import Path

import pytest

from icem_guard import ICEMError
from icem_guard.compute.caches import cached_folder, open_store

pytestmark = pytest.mark.usefixtures("empty_cache")


def test_a_pickle_in_a_store_is_never_loaded():
    with open_store("annotations") as store:
        store["planted"] = ["diskcache pickles a list"]
        assert store.get("planted") is None


def test_a_damaged_store_says_what_to_do(tmp_path):
    (tmp_path / "cache" / "annotations").mkdir(parents=True)
    (tmp_path / "cache" / "annotations" / "cache.db").write_bytes(b"not a database" * 100)
    with pytest.raises(ICEMError, match="Delete it"), open_store("annotations"):
        pass


def test_a_folder_is_built_once_and_a_failed_build_leaves_none():
    with pytest.raises(ZeroDivisionError):
        cached_folder("graphs", "key", lambda folder: 1 / 0)
    built = cached_folder("graphs", "key", lambda folder: (folder / "graph").touch())
    assert cached_folder("graphs", "key", lambda folder: 1 / 0) == built
    assert sorted(path.name for path in built.parent.rglob("*")) == ["graph", "hashes.json", "key"]


@pytest.mark.parametrize("name", ["graph", "hashes.json"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"\xffhole")])
def test_a_damaged_folder_is_built_again(name, damage):
    def build(folder):
        (folder / "graph").write_text("whole")

    damage(cached_folder("graphs", "key", build) / name)
    assert (cached_folder("graphs", "key", build) / "graph").read_text() == "whole"
    assert cached_folder("graphs", "key", lambda folder: 1 / 0).is_dir()
