from datetime import datetime

import pytest
import xlsxwriter

from icem_guard import ICEMError
from icem_guard.tables.sources import open_table
from icem_guard.tables.table import Row
from icem_guard.tables.workbook import _visible_sheets

TABLE = [["text", "label"], ["Hello", "a"]]


@pytest.fixture
def workbook(tmp_path):
    def save(hidden=(), **sheets):
        with xlsxwriter.Workbook(tmp_path / "data.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
            for title, rows in sheets.items():
                sheet = book.add_worksheet(title)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 1, row)
                if title in hidden:
                    sheet.hide()
        return tmp_path / "data.xlsx"

    return save


@pytest.mark.parametrize("expect", [["text"], []])
def test_cells_keep_their_values_beneath_a_title(workbook, expect):
    rows = [["March"], [], ["id", "text", "day"], ["007", "a\r\nb", datetime(2024, 3, 1)], [], [8, "NA"]]
    assert list(open_table(workbook(Data=rows), expect=expect)) == [
        Row(4, {"id": "007", "text": "a\r\nb", "day": "2024-03-01"}),
        Row(6, {"id": 8, "text": "NA", "day": None}),
    ]


def test_the_sheet_with_the_expected_columns_is_read(workbook):
    table = open_table(workbook(Notes=[["Read me"]], Data=TABLE, Empty=[]), expect=["text"])
    assert table.name.endswith("sheet 'Data'")
    assert table.count() == 1


def test_two_possible_sheets_are_refused_until_one_is_hidden(workbook):
    with pytest.raises(ICEMError, match="several sheets that could be meant: 'March', 'April'"):
        open_table(workbook(March=TABLE, April=TABLE), expect=["text"])
    assert open_table(workbook(March=TABLE, April=TABLE, hidden=["April"]), expect=["text"]).count() == 1


def test_a_file_that_is_no_workbook_is_refused(saved):
    with pytest.raises(ICEMError, match=r"data\.xlsx as an Excel workbook"):
        open_table(saved("text,label\n", "data.xlsx"))


def test_formatted_empty_cells_far_to_the_right_are_not_kept_and_have_a_limit(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "wide.xlsx") as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        for number in range(100):
            sheet.write_string(number, 0, "Hello" if number else "text")
            sheet.write_blank(number, 16_383, None, bold)
    assert {len(line.cells) for line in _visible_sheets(tmp_path / "wide.xlsx")["Sheet1"]} == {1}
    monkeypatch.setattr("icem_guard.tables.workbook.MAX_EMPTY_CELLS", 100_000)
    with pytest.raises(ICEMError, match="over 100,000 empty cells"):
        open_table(tmp_path / "wide.xlsx")
