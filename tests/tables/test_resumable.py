from pathlib import Path

import pytest

from icem_guard import ICEMError
from icem_guard.tables.resumable import ResumableOutput
from icem_guard.tables.sources import open_table
from tests.support import SAMPLES

ROWS = [{"text": text, "icem_label": text.upper()} for text in "abc"]
SAVED_JOURNAL = (SAMPLES / "journal-v1.jsonl").read_bytes()


@pytest.fixture
def source(saved):
    return saved("text\na\nb\nc\n")


@pytest.fixture
def start(tmp_path, source):
    def start(out="out.csv", **changes):
        usual = {"user_columns": ["text"], "our_columns": ["icem_label"], "run": {"model or policy": "one"}}
        return ResumableOutput(tmp_path / out, source=source, **{**usual, "resume": True, **changes})

    return start


def test_a_run_killed_at_any_byte_loses_and_repeats_no_row(start, saved, tmp_path):
    for size in range(len(SAVED_JOURNAL) + 1):
        journal = saved(SAVED_JOURNAL[:size], "out.csv.journal")
        output = start()
        assert output.done == max(0, SAVED_JOURNAL[:size].count(b"\n") - 1)
        output.append(ROWS[output.done :])
        output.finish()
        assert [row.cells for row in open_table(tmp_path / "out.csv")] == ROWS
        assert not journal.exists()


def test_the_output_appears_only_at_the_end(start, tmp_path):
    start(resume=False).append(ROWS[:2])
    assert not (tmp_path / "out.csv").exists()
    assert (tmp_path / "out.csv.journal").read_bytes() == SAVED_JOURNAL


@pytest.mark.parametrize(
    ("journal", "changes", "message"),
    [
        (SAVED_JOURNAL, {"resume": False}, "Continue it with --resume"),
        (SAVED_JOURNAL, {"run": {"model or policy": "two"}}, "the model or policy changed"),
        (SAVED_JOURNAL, {"our_columns": ["icem_rule"]}, "the columns changed"),
        (SAVED_JOURNAL.replace(b'"version": 1', b'"version": 2'), {}, "format version 2"),
        (SAVED_JOURNAL.replace(b'["a"', b"[a"), {}, "line 2 is damaged"),
        (b"Dear diary", {}, "line 1 is damaged"),
    ],
    ids=range(6),
)
def test_a_refused_run_leaves_the_journal_alone(start, saved, journal, changes, message):
    path = saved(journal, "out.csv.journal")
    with pytest.raises(ICEMError, match=message):
        start(**changes)
    assert path.read_bytes() == journal


def test_a_changed_input_cannot_be_resumed(start, source):
    start().append(ROWS[:1])
    source.write_text("text\nz\nb\nc\n")
    with pytest.raises(ICEMError, match="the input file changed"):
        start()


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_the_input_is_safe_under_another_name(start, source, tmp_path, link):
    link(tmp_path / "out.csv", source)
    with pytest.raises(ICEMError, match="would destroy the input"):
        start()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"out": "data.csv"}, "would destroy the input"),
        ({"out": "out.pdf"}, "which format"),
        ({"out": "missing/out.csv"}, "there is no folder"),
        ({"user_columns": ["text", "ICEM Label"]}, "already has a column 'ICEM Label'"),
    ],
)
def test_a_bad_destination_is_refused_before_any_work(start, changes, message):
    with pytest.raises(ICEMError, match=message):
        start(**changes)


def test_a_second_run_cannot_repeat_rows(start):
    first, second = start(), start()
    first.append(ROWS[:1])
    with pytest.raises(ICEMError, match="Another run is writing"):
        second.append(ROWS[:1])


def test_a_cell_too_long_for_excel_stops_the_run_at_that_row(start):
    with pytest.raises(ICEMError, match=r"row 2: column 'text'.*Excel's limit"):
        start("out.xlsx").append([{"text": "x" * 40_000, "icem_label": "A"}])
