import pytest

from icem_guard import ICEM, ICEMError
from tests.support import MIXED_REVIEW, SAMPLES, SMALL_NLI, ticket_rows

pytestmark = pytest.mark.slow
ROWS = ticket_rows()
MISSED = ["Please add me to the list, nothing loads.", "My monitor shows error 503."]


def labels(model, texts):
    return [made.label for made in model.predict(texts)]


def accuracy(model):
    given = labels(model, [row["ticket"] for row in ROWS])
    return sum(label == row["label"] for label, row in zip(given, ROWS, strict=True)) / len(ROWS)


@pytest.mark.parametrize("concepts", [{}, {"outage": 1, "workaround": 0}])
def test_corrections_are_learned_without_forgetting(tickets, concepts):
    assert "urgent" not in labels(tickets, MISSED)
    mended = tickets.learn(
        [{"ticket": text, "label": "urgent", **concepts} for text in MISSED], validation=ROWS
    )
    assert labels(mended, MISSED) == ["urgent", "urgent"]
    assert mended.scores["accuracy"] == pytest.approx(accuracy(mended), abs=1e-3)
    assert accuracy(mended) >= 0.95


@pytest.mark.parametrize("name", ["model-v1", "model-v2", "rule-v1", "linear-v1", "rule-v3", "rule-v4"])
def test_every_stored_model_can_be_corrected_and_saved(name, tmp_path):
    model, text = ICEM.load(SAMPLES / name, device="cpu"), "The coffee machine server hums."
    wanted = "routine" if model.predict(text).label == "urgent" else "urgent"
    model.learn([{"ticket": text, "label": wanted}]).save(tmp_path)
    mended = ICEM.load(tmp_path, device="cpu")
    assert mended.predict(text).label == wanted
    assert accuracy(mended) >= accuracy(model) - 0.05


def test_a_row_is_not_taught_towards_a_banned_rule(restaurant):
    text = "The soup was cold and bland."
    model = restaurant
    while (made := model.predict(text)).label == "negative":
        model = model.with_policy({"ban": [*model.policy.ban, str(made.rule)]})
    mended = model.learn([{"review": text, "label": "negative"}])
    assert mended.policy == model.policy
    assert mended.predict(text).label == "negative"


def test_a_row_that_a_pin_overrules_is_named_with_the_pin(tickets, caplog):
    pinned = tickets.with_policy({"pin": ["outage => urgent"]})
    pinned.learn([{"ticket": "The server is down.", "label": "routine", "outage": 1}])
    assert 'Still wrong: "The server is down.". The pin "outage => urgent"' in caplog.text


def test_a_correction_to_an_added_concept_becomes_its_example(tickets):
    model = tickets.with_policy({"concepts": {"mail": "It is about email."}}, annotator=SMALL_NLI)
    rows = [{"ticket": text, "label": "urgent", "mail": side} for side, text in enumerate(MISSED)]
    added = model.learn(rows).policy.concepts["mail"]
    assert (added.counterexamples, added.examples) == ((MISSED[0],), (MISSED[1],))


def test_a_mended_model_shows_its_own_records_or_none(restaurant):
    assert any(entry.precision for entry in restaurant.rules())
    mended = restaurant.learn([{"review": "They gave us the table by the bins.", "label": "negative"}])
    assert mended.scores == {}
    assert {(entry.precision, entry.decisions) for entry in mended.rules()} == {(None, None)}


def test_taught_rows_are_never_scored(tickets):
    assert tickets.learn(ROWS[:3], validation=ROWS).scores["validation_rows"] == len(ROWS) - 3
    with pytest.raises(ICEMError, match="also a correction"):
        tickets.learn(ROWS[:3], validation=ROWS[:3])


def test_each_sentence_of_the_corrections_is_encoded_once(restaurant, monkeypatch):
    encoder, windows = restaurant.reader.encoder, []

    def run(batch):
        windows.extend(map(tuple, batch))
        return encoder.run(batch)

    monkeypatch.setattr(restaurant.reader, "encoder", encoder._replace(run=run))
    texts = [MIXED_REVIEW, "The committee will publish the revised railway timetable in March."]
    assert "off-topic" in restaurant.predict(texts[1]).reason
    windows.clear()
    mended = restaurant.learn([{"review": text, "label": "negative"} for text in texts])
    assert len(windows) == len(set(windows))
    assert labels(mended, texts) == ["negative", "negative"]
