import numpy as np
import pytest

from icem_guard import Task
from icem_guard.tables.labelled import Examples, read_examples
from icem_guard.training.rows import fresh_pool, set_aside, with_task_examples
from tests.support import TICKETS, ticket_rows

ROWS = read_examples(ticket_rows(), TICKETS)


def test_a_pool_that_repeats_labelled_or_validation_rows_loses_them_with_a_warning(caplog):
    pool = [ROWS.texts[0].upper(), ROWS.texts[50], "New.", "new. "]
    assert fresh_pool(pool, ROWS.subset(np.arange(10)), ROWS.subset(np.array([50]))) == ["new. "]
    assert "repeats 1 labelled" in caplog.text
    assert "repeats 1 validation" in caplog.text


@pytest.mark.parametrize(("rows", "has_pool", "aside"), [(96, False, 20), (48, False, 0), (96, True, 0)])
def test_rows_are_set_aside_only_where_enough_can_be_spared_for_a_score(rows, has_pool, aside):
    rest, kept = set_aside(TICKETS, ROWS.subset(np.arange(96)[-rows:]), has_pool, seed=0)
    assert (len(kept), len(rest), set(rest.labels)) == (aside, rows - aside, set(TICKETS.labels))
    assert not set(rest.texts) & set(kept.texts)


def test_a_tasks_examples_are_rows_in_which_only_their_concept_is_known():
    concepts = {
        "wet": {"statement": "It is wet.", "examples": ["Rain."], "counterexamples": ["Sun."]},
        "warm": {"statement": "It is warm.", "examples": ["Sun."]},
    }
    task = Task(name="weather", concepts=concepts)
    rows = with_task_examples(task, Examples.unlabelled([], task))
    assert rows.texts == ["Rain.", "Sun."]
    np.testing.assert_equal(rows.concepts, [[1, np.nan], [0, 1]])
