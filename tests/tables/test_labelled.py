import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from icem_guard import ICEMError, Task
from icem_guard.logic.texts import MAX_CHARACTERS
from icem_guard.tables.labelled import concept_values, read_examples
from icem_guard.tables.sources import open_table

TYPED = " Message ,LABEL,Asks Refund\nNA, very_urgent ,Yes\n007,ROUTINE,0.0\nHello,routine,\n"


def test_names_and_values_match_however_they_are_typed(saved, tickets):
    examples = read_examples(saved(TYPED), tickets)
    assert examples.texts == ["NA", "007", "Hello"]
    assert examples.labels == ["Very Urgent", "routine", "routine"]
    assert_array_equal(
        examples.concepts, np.float32([[np.nan, 1], [np.nan, 0], [np.nan, np.nan]]), strict=True
    )


def test_an_unlabelled_table_gives_its_concepts(tickets):
    table = open_table([{"text": "a", "asks_refund": False, "outage": 1.0}])
    assert [concept_values(table, tickets)(row) for row in table] == [[1, 0]]


def test_numbers_match_labels_that_are_numerals():
    task = Task(name="stars", labels=["-1", "1"], concepts={"angry": "The writer is angry."})
    rows = [{"text": "a", "label": label} for label in (1, -1.0, "1,0", "-1.00E+00")]
    assert read_examples(rows, task).labels == ["1", "-1", "1", "-1"]


def test_named_columns_settle_an_ambiguous_file(saved, tickets):
    path = saved("text,message,kind\nfirst,second,routine\n")
    with pytest.raises(ICEMError, match=r"both 'text' and 'message'.*--text-column"):
        read_examples(path, tickets)
    with pytest.raises(ICEMError, match=r"no column 'label'.*'kind'.*--label-column"):
        read_examples(path, tickets, text_column="text")
    assert read_examples(path, tickets, text_column="Message", label_column="kind").texts == ["second"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (" ,routine,1", "column 'text' is empty"),
        ("x" * (MAX_CHARACTERS + 1) + ",routine,1", "column 'text' holds 100,001 characters"),
        ("Hello", "column 'label' is empty"),
        ("Hello,rutine,1", "column 'label' holds the unknown label 'rutine'. Did you mean 'routine'"),
        ("Hello,routine,maybe", "column 'outage' holds 'maybe'. Use 1/0"),
        ("Hello,routine,0.7", "column 'outage' holds '0.7'"),
        ("Hello,routine,1.000", "column 'outage' holds '1.000'"),
    ],
    ids=range(7),
)
def test_a_bad_cell_is_named_by_file_row_and_column(saved, tickets, row, message):
    with pytest.raises(ICEMError, match=rf"data\.csv, row 4: {message}"):
        read_examples(saved(f"text,label,outage\nFine,routine,0\n\n{row}\n"), tickets)


def test_a_header_alone_is_refused(saved, tickets):
    with pytest.raises(ICEMError, match="no rows"):
        read_examples(saved("text,label\n"), tickets)


def test_two_columns_for_one_concept_are_refused(saved, tickets):
    with pytest.raises(ICEMError, match="'outage' and 'Outage'"):
        read_examples(saved("text,label,outage,Outage\na,routine,1,0\n"), tickets)


def test_only_a_misspelt_concept_column_gets_a_warning(saved, tickets, caplog):
    read_examples(saved("id,text,label,ask_refund\n1,Hello,routine,1\n"), tickets)
    (warning,) = caplog.messages
    assert "'ask_refund' is not read as a concept. Did you mean 'asks_refund'?" in warning


def test_a_subset_keeps_its_rows_together(saved, tickets):
    examples = read_examples(saved(TYPED), tickets)
    part = examples.subset([1, 0])
    assert (part.texts, part.labels) == (["007", "NA"], ["routine", "Very Urgent"])
    assert part.concepts[:, 1].tolist() == [0, 1]
    assert examples.subset(np.array([False, False, True])).texts == ["Hello"]
    assert examples.subset([]).concepts.shape == (0, 2)
    assert read_examples(part, tickets) is part


def test_importing_loads_no_table_library():
    loaded = "{'pandas', 'pyarrow', 'openpyxl', 'xlsxwriter', 'torch'} & set(sys.modules)"
    command = [sys.executable, "-c", f"import sys, icem_guard.tables; print({loaded})"]
    assert subprocess.check_output(command, text=True).strip() == "set()"
