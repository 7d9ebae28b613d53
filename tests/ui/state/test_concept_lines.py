import pytest

from icem_guard import ICEMError
from icem_guard.logic.task import Concept
from icem_guard.ui.state.concept_lines import concept_line, read_concepts, with_lines


def test_concept_lines_read_back_as_they_were_written():
    concepts = {
        "late": Concept(statement="It came at 9:30, too late.", supports="unhappy"),
        "Polite driver": Concept(statement="The driver was polite."),
    }
    assert read_concepts("\n\n".join(concept_line(*concept) for concept in concepts.items())) == concepts


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (" \n", "at least one concept"),
        ("a: Fine.\njust words", "Line 2 needs"),
        ("a: => yes", "Line 1 needs"),
        ("good food: One.\nGood_Food: Two.", "Line 2 names 'Good_Food' a second time"),
    ],
)
def test_a_faulty_concept_line_is_named(typed, message):
    with pytest.raises(ICEMError, match=message):
        read_concepts(typed)


def test_adding_lines_leaves_what_was_typed_alone():
    assert (
        with_lines("Late: mine\nhalf a li", ["late: theirs", "rude: new"])
        == "Late: mine\nhalf a li\nrude: new"
    )
