import csv
import io
import random
import tracemalloc

import pytest

from icem_guard import ICEMError
from icem_guard.tables.sources import open_table

EXPECT = ["text", "label"]
ROWS = [{"id": "007", "text": "Café; good, cheap", "label": "a"}, {"id": "8", "text": "NA", "label": "b"}]
PLAIN = 'id,text,label\n007,"Café; good, cheap",a\n8,NA,b\n'
SEMICOLONS = 'id;text;label\n007;"Café; good, cheap";a\n8;NA;b\n'
SAVED_AS = {
    "commas": PLAIN,
    "semicolons": SEMICOLONS,
    "tabs": "id\ttext\tlabel\n007\tCafé; good, cheap\ta\n8\tNA\tb\n",
    "bars": "id|text|label\n007|Café; good, cheap|a\n8|NA|b",
    "sep line": "\ufeffsep=;\r\n" + SEMICOLONS,
    "bom and crlf": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "empty rows": "\n,,\n" + PLAIN.replace("\n", "\n\n, ,\n"),
    "title": "Tickets, March\n\n" + SEMICOLONS,
    "title that is a column's name": "Text\n" + PLAIN,
    "padded titles": "Tickets;;\nMade on;Monday;\n;;\n" + SEMICOLONS,
    "trailing separators": PLAIN.replace("\n", ",,\n"),
    "empty first column": "," + PLAIN.replace("\n", "\n,"),
    "spaces after commas": 'id, text, label\n007, "Café; good, cheap", a\n8, NA, b\n',
}


def cells(table):
    return [row.cells for row in table]


@pytest.mark.parametrize("expect", [EXPECT, ["text"], []])
@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_rows(saved, form, expect):
    assert cells(open_table(saved(SAVED_AS[form]), expect=expect)) == ROWS


def test_rows_are_numbered_as_a_spreadsheet_shows_them(saved):
    table = open_table(saved('sep=,\nTitle\n\ntext,label\n"two\r\nlines",a\n\nlast,b\n'), expect=EXPECT)
    assert [(row.number, row.cells["text"]) for row in table] == [(4, "two\r\nlines"), (6, "last")]
    assert table.count() == 2


def test_a_skipped_title_is_reported(saved, caplog):
    open_table(saved("March tickets\n" + PLAIN), expect=EXPECT)
    assert "row 2 is the header" in caplog.text
    assert "March tickets" in caplog.text


@pytest.mark.parametrize("expect", [EXPECT, []])
def test_one_column_keeps_its_commas(saved, expect):
    table = open_table(saved('text\nGood, cheap; fast\n"Slow, cold"\nOne, two, three\n'), expect=expect)
    assert [row["text"] for row in cells(table)] == ["Good, cheap; fast", "Slow, cold", "One, two, three"]


@pytest.mark.parametrize("rows", ["1,Hello,text\n2,Bye,voice\n", ",Hello,text\n", "1,Hi,a\n\n2,Bye,text\n"])
def test_a_value_that_spells_an_expected_name_is_not_the_header(saved, rows):
    assert open_table(saved("id,body,kind\n" + rows), expect=["text"]).columns == ["id", "body", "kind"]


def test_a_closing_note_does_not_hide_the_header_and_is_kept(saved):
    table = open_table(saved(f"Tickets\n{PLAIN}End of report\n"))
    assert cells(table) == [*ROWS, {"id": "End of report", "text": None, "label": None}]


def test_a_nameless_index_column_is_kept(saved):
    assert cells(open_table(saved(",text\n0,Hello\n"))) == [{"column A": "0", "text": "Hello"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\nfine,a\ngood, cheap,b\n", "row 3: column C holds 'b'"),
        ("text,label\n" + "fine,a\n" * 99 + "x,a,,lost\n", "row 101: column D holds 'lost'"),
        ('text,label\nfine,a\n"open,b\nnext,c\n', "row 3: a cell opens with a quotation mark"),
        ('text,label\n"open,a\nnext,b\n"third",c\n', "row 2: a cell opens with a quotation mark"),
        ('id,text\n1,"Best\n2,fine\n3,a 12"\n', "row 2: a quotation mark joins 3 lines"),
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        ("text\ncafé".encode("cp1252"), "--encoding"),
        (b"text\n" + b"fine\n" * 9000 + b"caf\xe9", "--encoding"),
        ("text\ncafe".encode("utf-16"), "--encoding"),
    ],
    ids=range(10),
)
def test_a_fault_names_the_file_and_the_place(saved, content, message):
    with pytest.raises(ICEMError, match=rf"data\.csv.*{message}"):
        open_table(saved(content), expect=EXPECT).count()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding_is_used(saved, encoding):
    assert cells(open_table(saved(PLAIN.encode(encoding)), encoding=encoding)) == ROWS


def test_an_unknown_encoding_is_refused(saved):
    with pytest.raises(ICEMError, match="Unknown --encoding 'ansi-ish'"):
        open_table(saved(PLAIN), encoding="ansi-ish")


def test_a_long_cell_is_read_whole(saved):
    assert cells(open_table(saved("text,label\n" + "x" * 200_000 + ",a\n")))[0]["text"] == "x" * 200_000


def test_any_texts_survive_any_separator(saved):
    chance = random.Random(0)
    pieces = ["word", "text", "label", " ", ",", ";", "\t", "|", '"', "\n", "\r\n", "é", "\0", "\u2028"]
    for _ in range(150):
        rows = [["x" + "".join(chance.choices(pieces, k=6)), "a"] for _ in range(chance.randint(1, 4))]
        content = io.StringIO()
        csv.writer(content, delimiter=chance.choice(",;\t|")).writerows([EXPECT, *rows])
        table = open_table(saved(content.getvalue()), expect=EXPECT)
        assert [list(row.values()) for row in cells(table)] == rows


def test_a_file_is_not_held_in_memory(saved):
    path = saved("text,label\n" + ("x" * 2000 + ",a\n") * 4000)
    tracemalloc.start()
    rows = open_table(path, expect=EXPECT).count()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert rows == 4000
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize("form", ["{n}\t{text}", "{text}\t{n}", "{n}\t{text}\ta", "{text}"])
@pytest.mark.parametrize(
    "texts",
    [
        ['"Fresh" fish, they said', "Fine"],
        ['"Never closed', "Fine", "Good"],
        ['"Never closed', 'They said "fine" to us', '"Fresh" and "hot"', 'A 12" pizza', '"'],
    ],
)
def test_a_tab_separated_file_with_no_quoting_is_read_as_written(saved, form, texts):
    lines = [form.format(n=number or "id", text=text) for number, text in enumerate(["text", *texts])]
    table = open_table(saved("\n".join(lines) + "\n", "data.tsv"), expect=["text"])
    assert [(row.number, row.cells["text"]) for row in table] == list(enumerate(texts, 2))


@pytest.mark.parametrize(
    "content",
    [
        'id\ttext\n1\t"Best\n2\tFine\n3\tIt was 12"\n4\tGood\n',
        'id\ttext\n1\t"Best\n2\tso-called fresh"\n',
        'text\tlabel\n"Best\ta\nFine\tb\n\nso-called fresh"\ta\n',
        'text\n"Best\nFine\nIt was 12"\n',
        'id\ttext\n1\t"One text,\nbadly "quoted" here"\n',
    ],
)
def test_rows_are_never_joined_or_split_by_a_stray_quotation_mark(saved, content):
    with pytest.raises(ICEMError, match=r"data\.tsv, row 2: .*quotation mark"):
        open_table(saved(content, "data.tsv"), expect=["text"]).count()


def test_a_quoted_text_with_tabs_and_lines_stays_whole_and_doubt_gets_one_notice(saved, caplog):
    table = open_table(saved('id\ttext\n1\t"a\nb"\n2\t"c\nd\te"\n', "data.tsv"), expect=["text"])
    assert [row["text"] for row in cells(table)] == ["a\nb", "c\nd\te"]
    assert [record.message.count("row 3: a quotation mark joins") for record in caplog.records] == [1]


@pytest.mark.parametrize(
    "title", ["Report:,Review", "Report,Review\n", "Review:,x\nKind:,Text", "Text:,Review", "Report:,March"]
)
def test_a_title_that_holds_an_expected_name_is_not_the_header(saved, title):
    table = open_table(saved(f"{title}\nid,review\n1,Good\n2,Bad\n"), expect=["review", "text"])
    assert cells(table) == [{"id": "1", "review": "Good"}, {"id": "2", "review": "Bad"}]


def test_a_row_that_may_be_the_real_header_is_named_and_a_plain_value_is_not(saved):
    with pytest.raises(ICEMError, match="rows 1 and 2 could both be the header"):
        open_table(saved("Report,Review\nname,review\nAnn,Good\n"), expect=["review"])
    for content in ("id,review\n1,review\n2,Good\n", "review,kind\nGood,review\nBad,note\n"):
        assert open_table(saved(content), expect=["review"]).count() == 2


@pytest.mark.parametrize("written", ["utf-8", "utf-16-le"])
def test_a_byte_order_mark_is_no_part_of_the_table(saved, written):
    assert cells(open_table(saved(("\ufeff" + PLAIN).encode(written)), encoding=written)) == ROWS


def test_a_cell_in_a_message_cannot_drive_the_terminal(saved):
    with pytest.raises(ICEMError, match=r"holds '�\[2Jgone'"):
        open_table(saved("text,label\nfine,a\nx,a,\x1b[2Jgone\n"), expect=EXPECT).count()
