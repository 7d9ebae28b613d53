import csv
import random

import openpyxl
import pyarrow.parquet as pq
import pytest

from icem_guard import ICEMError
from icem_guard.tables.cells import cell_text
from icem_guard.tables.sources import open_table
from icem_guard.tables.writing import write_table

SUFFIXES = [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"]
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@SUM(A1)", " =1+1", "\t=1+1", "\n=1+1", "＝1+1", "- a list"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_text_comes_back_as_it_was_written(tmp_path, suffix):
    chance = random.Random(0)
    pieces = ["word", " ", ",", ";", "\t", '"', "\n", "\r", "é", "🙂", "\x01", "=", "<b>", "&", "_x000D_"]
    texts = [
        "NA",
        "007",
        "#N/A",
        "<r>x</r>",
        *("x" + "".join(chance.choices(pieces, k=6)) for _ in range(200)),
    ]
    rows = [{"id": 10**17 + number, "text": text} for number, text in enumerate(texts)]
    write_table(tmp_path / f"out{suffix}", ["id", "text"], iter(rows))
    back = open_table(tmp_path / f"out{suffix}", expect=["text"])
    assert [(cell_text(row.cells["id"]), row.cells["text"]) for row in back] == [
        (str(row["id"]), row["text"]) for row in rows
    ]


@pytest.mark.parametrize(("suffix", "separator"), [(".csv", ","), (".tsv", "\t")])
def test_formulas_are_escaped_in_text_files_and_numbers_are_not(tmp_path, suffix, separator):
    numbers = ["-5", "+3.5", "-1e-3", "-1,5", -7, -0.25]
    path = tmp_path / f"out{suffix}"
    write_table(path, ["=head"], [{"=head": value} for value in FORMULAS + numbers])
    with path.open(encoding="utf-8-sig", newline="") as file:
        written = [cell for (cell,) in csv.reader(file, delimiter=separator)]
    assert written == [f"'{text}" for text in ["=head", *FORMULAS]] + [str(number) for number in numbers]


def test_a_formula_after_another_separator_stays_inside_quotes(tmp_path):
    write_table(tmp_path / "out.csv", ["text"], [{"text": "fine;=1+1"}])
    assert (tmp_path / "out.csv").read_text("utf-8-sig") == 'text\n"fine;=1+1"\n'


def test_a_workbook_holds_formulas_and_links_as_plain_text(tmp_path):
    texts = [*FORMULAS, "{=1+1}", "https://example.com"]
    write_table(tmp_path / "out.xlsx", ["=head"], [{"=head": value} for value in [*texts, -5]])
    cells = [cell for (cell,) in openpyxl.load_workbook(tmp_path / "out.xlsx").active]
    assert [(cell.value, cell.data_type) for cell in cells] == [(t, "s") for t in ["=head", *texts]] + [
        (-5, "n")
    ]
    assert not any(cell.hyperlink for cell in cells)


@pytest.mark.parametrize("text", ["x" * 32_768, "🙂" * 16_384], ids=["letters", "emoji"])
def test_a_cell_too_long_for_excel_is_refused_and_the_old_file_stays(saved, tmp_path, text):
    path = saved("old", "out.xlsx")
    with pytest.raises(ICEMError, match="row 3: column 'text' holds 32,768 characters"):
        write_table(path, ["text"], [{"text": "x" * 32_767}, {"text": text}])
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_the_last_row_can_still_change_a_parquet_type(tmp_path):
    rows = [{"rule": None, "score": 1, "id": 1}] * 5000 + [{"rule": "a => b", "score": 0.5, "id": "x"}]
    write_table(tmp_path / "out.parquet", ["rule", "score", "id"], rows)
    back = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert back[-2:] == [{"rule": None, "score": 1.0, "id": "1"}, rows[-1]]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_table_with_no_rows_keeps_its_header(tmp_path, suffix):
    write_table(tmp_path / f"out{suffix}", ["text", "label"], [])
    table = open_table(tmp_path / f"out{suffix}")
    assert (table.columns, table.count()) == (["text", "label"], 0)
