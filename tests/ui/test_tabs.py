"""What each tab draws for kinds of model that the journeys do not meet. No browser is needed."""

import gradio as gr
import pytest

from icem_guard.ui.state.uploads import Sheet
from icem_guard.ui.tabs.batch import BatchTab
from icem_guard.ui.tabs.compare import CompareTab
from icem_guard.ui.tabs.rules import RulesTab
from icem_guard.ui.wiring import Wiring
from tests.support import MIXED_REVIEW
from tests.support.lists import with_list
from tests.ui.driving import finished, write_reviews


@pytest.fixture
async def draw(workshop, visitor, tmp_path):
    # With no loop running, Gradio opens loops of its own and never closes them.
    with gr.Blocks():
        wiring = Wiring(workshop)
        compare = CompareTab(wiring)
        tabs = {"compare": compare, "rules": RulesTab(wiring), "batch": BatchTab(wiring, compare)}

    def draw(model):
        visitor.adopt(model, MIXED_REVIEW)
        batch = visitor.desk.batch
        batch.start(model, Sheet(write_reviews(tmp_path / "reviews.csv", 3), ["review"]), workshop.reading)
        finished(batch.run.job)
        batch.correcting = 0
        return {name: " ".join(map(str, tab.draw(visitor).values())) for name, tab in tabs.items()}

    return draw


async def test_a_model_with_no_labels_shows_concepts_and_takes_corrections(
    draw, restaurant, visitor, tmp_path
):
    drawn = draw(with_list(restaurant, [], labels=()))
    assert "Concepts found" in drawn["compare"]
    assert "only finds concepts" in drawn["rules"]
    assert "good_food" in drawn["batch"]
    assert not any("no decision" in html or "undecided" in html for html in drawn.values())
    visitor.desk.batch.correct_concept(0, "bad_noise")
    visitor.desk.batch.write_corrections(tmp_path / "corrections.csv")
    header = (tmp_path / "corrections.csv").read_text(encoding="utf-8-sig").splitlines()[0]
    assert header.split(",") == ["text", *restaurant.task.concepts]


async def test_a_list_with_none_of_these_shows_its_order_and_its_default(draw, restaurant):
    drawn = draw(
        with_list(restaurant, ["bad_noise => loud"], labels=("loud", "other"), none_of_these="other")
    )
    assert "none_of_these" in drawn["compare"]
    assert "The first rule that holds decides" in drawn["rules"]
    assert "An off-topic text gets other" in drawn["rules"]
    assert "no decision" not in drawn["rules"]
