import json
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from icem_guard import ICEMError
from icem_guard.tables.cells import cell_text
from icem_guard.tables.sources import open_table
from icem_guard.tables.table import Row


def test_json_lines_keep_their_types_and_a_late_key(saved):
    path = saved('\ufeff{"id": 9007199254740993, "text": "NA"}\r\n\n{}\n{"text": "b", "x": [1]}', "a.jsonl")
    assert list(open_table(path)) == [
        Row(1, {"id": 9007199254740993, "text": "NA", "x": None}),
        Row(4, {"id": None, "text": "b", "x": [1]}),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "cut', "row 2, character 10 is not valid JSON"),
        ('["text"]', "row 2 is not an object"),
        ('{"text": "a", "x": ' + "[" * 600 + "]" * 600 + "}", "row 2, column 'x'.*nested more than 200"),
        ('{"text": "\\ud83d"}', "row 2, column 'text'.*broken character"),
        ("[" * 100_000, "row 2.*nesting too deep"),
    ],
    ids=range(5),
)
def test_a_bad_json_line_is_named(saved, line, message):
    with pytest.raises(ICEMError, match=message):
        open_table(saved('{"text": "fine"}\n' + line, "a.jsonl")).count()


def test_frames_and_parquet_give_cells_that_json_can_hold(tmp_path):
    frame = pd.DataFrame(
        {
            "text": ["a", "b"],
            "when": pd.to_datetime(["2024-03-01 10:30", None]),
            "day": [date(2024, 3, 1), None],
            "price": [Decimal("1.10"), None],
            "count": pd.array([3, None], dtype="Int64"),
            "score": [np.inf, np.nan],
            "vector": [np.array([1, 2]), None],
        }
    )
    frame.to_parquet(tmp_path / "data.parquet")
    for source in (frame, tmp_path / "data.parquet"):
        assert json.loads(json.dumps([list(row.cells.values()) for row in open_table(source)])) == [
            ["a", "2024-03-01T10:30:00", "2024-03-01", "1.10", 3, "inf", [1, 2]],
            ["b", *[None] * 6],
        ]


def test_a_generator_can_be_read_twice():
    table = open_table({"text": text} for text in "ab")
    assert (table.count(), table.count()) == (2, 2)


def test_a_dataset_gives_the_names_of_its_class_labels():
    datasets = pytest.importorskip("datasets")
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["x", "y"]))
    dataset = datasets.Dataset.from_dict({"text": ["a", "b"], "label": [1, -1]}, features)
    assert [row.cells["label"] for row in open_table(dataset.with_format("numpy"))] == ["y", None]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"text": ["a"]}, "is a dict, not rows"),
        (["a text"], "row 1: a row is a dict"),
        ([], "is empty"),
        (None, "not NoneType"),
        ("no-such-file.csv", "Cannot read no-such-file.csv"),
        (".", "is a folder"),
        (__file__, "Cannot tell the format"),
    ],
    ids=range(7),
)
def test_what_is_not_a_table_is_refused(source, message):
    with pytest.raises(ICEMError, match=message):
        open_table(source)


def test_a_damaged_parquet_file_is_refused(saved):
    with pytest.raises(ICEMError, match=r"a\.parquet as Parquet"):
        open_table(saved("text\n", "a.parquet"))


def test_a_cell_reads_as_the_text_that_was_typed():
    values = [None, float("nan"), pd.NA, 3.0, np.float32(2), 2.5, True, " 007 ", "3.0"]
    assert [cell_text(value) for value in values] == ["", "", "", "3", "2", "2.5", "true", " 007 ", "3.0"]


def test_only_a_column_that_is_needed_has_to_be_unique(saved, tmp_path):
    names, values = ["Other", "text", "Other", "Other (2)"], ["a", "b", "c", "d"]
    pq.write_table(pa.table([[value] for value in values], names=names), tmp_path / "a.parquet")
    for source in (
        saved("Other,text,Other,Other (2)\na,b,c,d\n"),
        saved('{"Other": "a", "text": "b", "Other": "c", "Other (2)": "d"}', "a.jsonl"),
        tmp_path / "a.parquet",
        pd.DataFrame([values], columns=names),
    ):
        table = open_table(source, expect=["text"])
        assert [row.cells for row in table] == [
            {"Other": "a", "text": "b", "Other (3)": "c", "Other (2)": "d"}
        ]
        assert table.choose_column(None, ["text"], "--text-column") == "text"
        with pytest.raises(ICEMError, match="two columns are named 'Other'"):
            table.choose_column("Other", [], "--text-column")
        with pytest.raises(ICEMError, match="two columns are named 'Other'"):
            table.find_column("other")
