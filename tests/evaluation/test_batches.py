from icem_guard import ICEM
from icem_guard.evaluation.batches import decide_each, predict_each, read_each
from tests.support import MIXED_REVIEW, TICKETS
from tests.support.chat_server import scripted_chat


def test_deciding_on_kept_readings_is_predicting(restaurant):
    texts, strict = (
        [MIXED_REVIEW, "", "Cold soup."],
        restaurant.with_policy({"pin": ["bad_service => negative"], "thresholds": {"bad_food": 0.2}}),
    )
    made = decide_each(strict, read_each(restaurant, texts))
    assert made == predict_each(strict, texts)
    assert [(row.label, row.reason) for row in made[:2]] == [("negative", None), (None, "The text is empty.")]


def test_a_text_that_the_annotator_refuses_costs_only_its_own_row():
    with scripted_chat(
        lambda prompt: 400 if "odd" in prompt else '{"s1": "yes", "s2": "no", "s3": "no"}'
    ) as chat:
        model = ICEM.from_task(TICKETS, {"pin": ["outage => urgent"]}, annotator=chat, device="cpu")
        first, refused, last = predict_each(model, ["Down.", "An odd one.", "Down again."])
    assert (first.label, refused.label, last.label) == ("urgent", None, "urgent")
    assert "400" in refused.reason
