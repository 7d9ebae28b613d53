import pytest

from icem_guard import ICEMError
from icem_guard.logic.task import Concept
from icem_guard.ui.markup import render
from icem_guard.ui.state.training import concept_line, read_concepts, with_lines
from icem_guard.ui.state.uploads import Sheet
from tests.ui.driving import finished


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


def test_a_column_of_ids_is_not_taken_for_labels(visitor, reviews):
    sheet = Sheet(reviews, ["review"])
    visitor.training.load(sheet)
    assert visitor.training.labels == {"negative": 32, "positive": 16}
    assert visitor.training.marked_columns == ["good_food", "bad_service"]
    sheet.choose("review", "id")
    with pytest.raises(ICEMError, match="'id' holds 48"):
        visitor.training.load(sheet)


@pytest.mark.slow
def test_proposed_concepts_are_lines_that_make_a_task(visitor, reviews, small_llm):
    training = visitor.training
    training.load(Sheet(reviews, ["review"]))
    training.propose("Whether a diner liked a restaurant.")
    proposed = finished(training.proposal)
    lines = [concept_line(*concept) for concept in proposed.concepts.items()]
    assert list(training.task("", "", "\n".join(lines)).concepts) == list(proposed.concepts)
    assert render("train", "proposal", job=training.proposal, lines=lines).count(">Add<") == len(lines)
