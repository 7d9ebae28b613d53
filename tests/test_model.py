import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icem_guard import ICEM, ICEMError, Prediction, Rule, Task
from tests.support import MIXED_REVIEW, SMALL_NLI, TICKETS

TASK = Task.load("restaurant")
REVIEWS = [
    MIXED_REVIEW,
    "Bland, greasy noodles in a filthy dining room.",
    "Lovely terrace, attentive staff and a perfect steak.",
    "We had dinner at this restaurant on Tuesday.",
    "This phone has a great camera and the battery lasts all day.",
]
FILLER = "We booked a table for four on a Friday and parked behind the restaurant. "
literals = st.dictionaries(st.sampled_from(list(TASK.concepts)), st.booleans(), max_size=4)


def test_a_review_is_decided_by_a_rule_over_its_concepts(restaurant):
    praise, complaint = restaurant.predict([REVIEWS[2], REVIEWS[1]])
    assert (praise.label, complaint.label) == ("positive", "negative")
    assert praise.concepts["good_service"] > 0.5 > praise.concepts["bad_food"]
    assert complaint.rule.holds(complaint.concepts)
    assert Prediction.model_validate_json(praise.model_dump_json()) == praise


@given(st.sampled_from(REVIEWS), literals, literals, st.sampled_from(TASK.labels), st.sets(st.integers(0, 7)))
def test_the_rule_shown_holds_and_gives_the_label(restaurant, review, changes, pinned, label, banned):
    book = [entry.rule for entry in restaurant.rules()]
    pins = [Rule(literals=pinned, label=label)] if pinned else []
    bans = [book[place] for place in banned if book[place] not in pins]
    prediction = restaurant.with_policy({"pin": pins, "ban": bans}).predict(review, concepts=changes)
    assert all(prediction.concepts[name] == value for name, value in changes.items())
    holding = [rule for rule in [*pins, *book] if rule not in bans and rule.holds(prediction.concepts)]
    if prediction.label is None:
        assert prediction.rule is None
        assert not holding or ("off-topic" in prediction.reason and not changes)
    else:
        assert prediction.rule in holding
        assert prediction.rule.label == prediction.label
        assert set(prediction.rivals) == {rule for rule in holding if rule.label != prediction.label}
    assert (prediction.source == "pinned") == any(pin.holds(prediction.concepts) for pin in pins)


def test_the_shipped_book_is_small_and_respects_supports(restaurant):
    book = [entry.rule for entry in restaurant.rules()]
    assert 0 < len(book) <= 18
    for rule in book:
        assert len(rule.literals) <= 4
        assert any(
            value and TASK.supported_label(name) == rule.label for name, value in rule.literals.items()
        )


def test_pins_and_interventions_come_before_the_topic_test(restaurant):
    text = REVIEWS[4]
    assert "off-topic" in restaurant.with_policy({"otherwise": "negative"}).predict(text).reason
    assert restaurant.with_policy({"pin": ["~bad_noise => negative"]}).predict(text).label == "negative"
    assert restaurant.predict(text, concepts={"good_food": True}).label == "positive"


def test_otherwise_labels_a_text_on_which_no_rule_holds(restaurant):
    silent = dict.fromkeys(TASK.concepts, False)
    assert "No rule holds" in restaurant.predict(MIXED_REVIEW, concepts=silent).reason
    steered = restaurant.with_policy({"otherwise": "negative"})
    prediction = steered.predict(MIXED_REVIEW, concepts=silent)
    assert (prediction.label, prediction.rule, prediction.source) == ("negative", None, "otherwise")
    assert prediction.fingerprint == steered.fingerprint != restaurant.fingerprint


def test_a_complaint_in_the_last_sentence_of_a_long_text_counts(restaurant):
    complaint = "The waiter was rude and ignored us all night"
    text = f"{FILLER * 60}{complaint}."
    assert restaurant.predict(FILLER * 60).concepts["bad_service"] < 0.5
    start, end = restaurant.predict(text, evidence=True).evidence["bad_service"]
    assert start >= len(FILLER * 60)
    assert text[start:end] in complaint


def test_deleting_the_evidence_makes_its_concept_false(restaurant):
    evidence = restaurant.predict(MIXED_REVIEW, evidence=True).evidence
    assert MIXED_REVIEW[slice(*evidence["good_food"])] == "The pasta was superb"
    for name, (start, end) in evidence.items():
        assert restaurant.predict(MIXED_REVIEW[:start] + MIXED_REVIEW[end:]).concepts[name] < 0.5


def test_a_counterfactual_turns_the_label_and_no_smaller_one_does(restaurant):
    original = restaurant.predict(REVIEWS[2])
    changes, turned = restaurant.counterfactual(REVIEWS[2])
    assert turned.label == restaurant.predict(REVIEWS[2], concepts=changes).label == "negative"
    for names in itertools.combinations(TASK.concepts, len(changes) - 1):
        fewer = {name: original.concepts[name] <= 0.5 for name in names}
        assert restaurant.predict(REVIEWS[2], concepts=fewer).label != "negative"
    fixed = restaurant.with_policy({"pin": ["good_food => positive", "~good_food => positive"]})
    assert fixed.counterfactual(REVIEWS[2]) is None


def test_a_text_gets_the_same_answer_alone_and_in_a_batch(restaurant):
    texts = [*REVIEWS, FILLER * 9 + MIXED_REVIEW, "🍝 [SEP] 好吃", "\u200b"]
    for together, alone in zip(restaurant.predict(texts), map(restaurant.predict, texts), strict=True):
        assert (together.label, together.rule) == (alone.label, alone.rule)
        assert together.concepts == pytest.approx(alone.concepts, abs=1e-3)
    assert restaurant.predict([]) == []
    assert restaurant.predict(np.array(REVIEWS[:1]))[0].label is not None


@pytest.mark.parametrize(
    ("text", "concepts", "message"),
    [
        (" \n", None, "empty"),
        (None, None, "not NoneType"),
        (b"pasta", None, "not bytes"),
        ({"review": "pasta"}, None, "not dict"),
        (["pasta", 4], None, "index 1 must be a string"),
        pytest.param("a" * 100_001, None, "limit is 100,000", id="long"),
        ("bad \ud83d", None, "not valid Unicode"),
        ("pasta", {"good_fod": True}, "Did you mean 'good_food'"),
        ("pasta", {"good_food": "no"}, "Use True, False"),
        ("pasta", {"good_food": float("nan")}, "Use True, False"),
        ("pasta", ["good_food"], "must map names"),
    ],
)
def test_bad_input_names_its_fault(restaurant, text, concepts, message):
    with pytest.raises(ICEMError, match=message):
        restaurant.predict(text, concepts=concepts)


def test_an_unknown_device_is_refused():
    with pytest.raises(ICEMError, match="device 'gpu'"):
        ICEM.load("restaurant", device="gpu")


@pytest.mark.slow
def test_written_rules_run_over_an_annotator_with_no_training(tmp_path):
    policy = {"pin": ["outage => urgent"], "otherwise": "routine"}
    ICEM.from_task(TICKETS, policy=policy, annotator=SMALL_NLI).save(tmp_path / "model")
    model = ICEM.load(tmp_path / "model")
    text = "Good morning. The mail server is down."
    prediction = model.predict(text, evidence=True)
    assert (prediction.label, text[slice(*prediction.evidence["outage"])]) == (
        "urgent",
        "The mail server is down",
    )
    assert model.predict("I would like a new mouse.").label == "routine"
    assert model.counterfactual(text).concepts == {"outage": False}
    with pytest.raises(ICEMError, match="needs a rulebook"):
        model.with_policy({"ban": ["outage => urgent"]})
    with pytest.raises(ICEMError, match="pins at least one"):
        ICEM.from_task(TICKETS)


def test_a_given_policy_names_the_saved_pins_that_it_leaves_out(caplog):
    ICEM.load("support", policy=ICEM.load("support").policy)
    assert caplog.text == ""
    ICEM.load("support", policy={"otherwise": "ok"})
    assert "leaves out its pins: threatens_lawsuit => legal_threat" in caplog.text
