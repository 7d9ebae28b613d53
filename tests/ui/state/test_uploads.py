import gc

import pytest

from icem_guard import ICEMError
from icem_guard.ui.state.uploads import MAX_ROWS, Sheet


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("long.csv", b"text\n" + b"a\n" * (MAX_ROWS + 1), "long.csv is past the page's limit"),
        ("bare.csv", b"text\n", "bare.csv has a header and no rows"),
        ("old.csv", "text\ncafé\n".encode("cp1252"), "old.csv is not UTF-8"),
        ("photo.png", b"x", "Cannot tell the format of photo.png"),
    ],
    ids=["long", "bare", "old", "photo"],
)
def test_a_bad_file_is_refused_by_its_own_name(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ICEMError, match=f"^{message}"):
        Sheet(tmp_path / name, ["text"])


def test_an_upload_leaves_the_disk_with_its_visitor(reviews):
    sheet = Sheet(reviews, ["review"])
    folder = sheet.folder.path
    assert (folder / "reviews.csv").exists()
    del sheet
    gc.collect()
    assert not folder.exists()
