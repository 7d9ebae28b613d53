import pytest

from icem_guard import ICEMError
from icem_guard.tables.sources import open_table
from icem_guard.ui.state.uploads import Sheet
from tests.support import MIXED_REVIEW
from tests.ui.driving import finished

OFF_TOPIC = "The committee will publish the revised railway timetable in March."


@pytest.fixture
def batch(visitor, tmp_path):
    (tmp_path / "few.csv").write_text(f'id,review\n1,"{MIXED_REVIEW}"\n2,\n3,{OFF_TOPIC}\n')
    batch = visitor.desk.batch
    batch.start(visitor.desk.model, Sheet(tmp_path / "few.csv", ["review"]), visitor.workshop.reading)
    finished(batch.run.job)
    return batch


def test_an_empty_text_costs_only_its_own_row(batch):
    first, empty, _ = batch.rows()
    assert first.prediction.label == "positive"
    assert (empty.number, empty.prediction.reason) == (3, "The text is empty.")


def test_filters_choose_by_label_rule_and_flag(batch):
    def numbers(*filters):
        batch.filter(*filters)
        return [row.number for row in batch.rows() if batch.matches(row)]

    assert numbers(None, None, ["undecided"]) == [3, 4]
    assert numbers(None, str(batch.row(0).prediction.rule), []) == [2]
    assert numbers("negative", None, []) == []


def test_results_of_a_cancelled_run_keep_every_row_and_say_which_were_not_reached(batch, tmp_path):
    del batch.run.predictions[1:]
    batch.write_results(tmp_path / "results.xlsx")
    rows = [row.cells for row in open_table(tmp_path / "results.xlsx")]
    assert [row["id"] for row in rows] == ["1", "2", "3"]
    assert rows[2]["icem_reason"] == "The run had not reached this row."


def test_a_correction_with_no_label_is_asked_for_and_not_dropped(batch, tmp_path):
    batch.correct_concept(2, "bad_noise")
    with pytest.raises(ICEMError, match=r"Choose a label .* \"The committee"):
        batch.write_corrections(tmp_path / "corrections.csv")
