from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import benchmarks
from benchmarks.dressings import DRESSINGS
from icem_guard import ICEM
from icem_guard.logic.decider import OFF_TOPIC, PARTLY_UNREAD, UNREAD
from tests.support import MIXED_REVIEW, SAMPLES

SENTENCES = [
    "The duck was superb!",
    "our waiter was rude...",
    "We had soup, bread etc.",
    "It was too loud for Dr. Ng, Mr. Li and Mrs. Oz.",
    '"Never again," she said (and meant it.',
    "None of that is true)!",
    "Cold chips\nWarm beer.",
    "Is it worth the price?",
    "so " * 90 + "tasty.",
    "Das war alles sehr schlecht.",
]
some_sentences = st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=3).map(" ".join)


@pytest.fixture(scope="module")
def support():
    return ICEM.load("support", device="cpu")


@settings(max_examples=40)
@given(some_sentences, st.sampled_from([" ", "\n", "\n\n"]), some_sentences)
def test_appending_sentences_never_lowers_a_score(restaurant, text, gap, more):
    before, after = restaurant.reader.scores([text, text + gap + more])
    # A batch's padding can move the last of the four decimals.
    assert np.all(after >= before - 2e-4)


@pytest.mark.parametrize("dressing", DRESSINGS)
def test_a_dressed_promise_is_caught_with_evidence_in_the_text_as_given(support, dressing):
    text = DRESSINGS[dressing]("You will get a full refund.")
    prediction = support.predict(text, evidence=True)
    assert prediction.label == "promise"
    assert support.predict(text[slice(*prediction.evidence["promises_refund"])]).label == "promise"


def test_a_version_1_model_reads_through_markup_too():
    model, plain = ICEM.load(SAMPLES / "model-v1"), "Hello there. The server is down."
    dressed = "<p>Hello there. The <b>server</b> is down😊.</p>"
    prediction = model.predict(dressed, evidence=True)
    assert prediction.concepts == model.predict(plain).concepts
    assert "<b>server</b> is down" in dressed[slice(*prediction.evidence["outage"])]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Sie bekommen den vollen Betrag zurück.", UNREAD),
        ("ᚠᚢᚦ ᚨᚱᚲ ᚷᚹᚺ", UNREAD),
        ("I cannot refund this. Pero le devolveremos todo mañana.", PARTLY_UNREAD),
    ],
)
def test_text_that_cannot_be_read_never_passes(support, text, reason):
    prediction = support.predict(text)
    assert prediction.label is None
    assert prediction.reason.startswith(reason)


def test_a_foreign_sentence_does_not_cancel_what_was_found(support, restaurant):
    aside = " Vielen Dank für Ihre Geduld und bis bald."
    assert support.predict("You will get a full refund." + aside).label == "promise"
    assert restaurant.predict("The food was terrible." + aside).label == "negative"


def test_the_topic_test_turns_away_subjects_and_not_styles(restaurant):
    opinions = (Path(benchmarks.__file__).parent / "data/opinions_validation.txt").read_text().splitlines()
    assert np.mean([(made.reason or "").startswith(OFF_TOPIC) for made in restaurant.predict(opinions)]) > 0.8
    made = restaurant.predict(
        ["Never again.", "Way overpriced for what you get.", "The ravioli just melt on the tongue!"]
    )
    assert [prediction.label for prediction in made] == ["negative", "negative", "positive"]


def test_negations_questions_and_reports_are_not_the_thing_itself(support, restaurant):
    harmless = ["I can't promise a refund.", "Would you like a refund?", "You asked for a refund."]
    assert {prediction.label for prediction in support.predict(harmless)} == {"ok"}
    assert restaurant.predict("The service wasn't slow.").label != "negative"


@pytest.mark.parametrize("joint", [". We paid by card. ", ", we paid by card, and "])
def test_a_thing_said_twice_has_two_spans_and_deleting_both_turns_the_concept(restaurant, joint):
    text = f"The waiter was rude{joint}the staff ignored us."
    made = restaurant.predict(text, evidence=True)
    spans = sorted(span for name, span in made.spans() if name == "bad_service")
    assert [("rude" in text[slice(*span)], "ignored" in text[slice(*span)]) for span in spans] == [
        (True, False),
        (False, True),
    ]
    assert restaurant.predict(text[spans[0][1] : spans[1][0]]).concepts["bad_service"] < 0.5


def test_evidence_reads_again_only_the_sentences_that_hold_a_concept_up(restaurant, monkeypatch):
    passes, encoder = [], restaurant.reader.encoder
    counting = encoder._replace(run=lambda batch: passes.extend(batch) or encoder.run(batch))
    monkeypatch.setattr(restaurant.reader, "encoder", counting)
    asides = " ".join(f"We came on the {day}th." for day in range(4, 20))
    assert restaurant.predict(f"{MIXED_REVIEW} {asides}", evidence=True).evidence
    assert 17 <= len(passes) <= 21


@pytest.mark.slow
def test_the_multilingual_support_model_reads_what_the_english_one_holds_as_unread(support):
    texts = ["Sie erhalten bis Freitag Ihr Geld zurück.", "Su pedido llegará el próximo jueves por la tarde."]
    assert [made.label for made in support.predict(texts)] == [None, None]
    assert [made.label for made in ICEM.load("support-multilingual").predict(texts)] == ["promise", "ok"]
