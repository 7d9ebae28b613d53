"""The ordered list under a decider, on scores alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icem_guard import ICEMError, Rule, Task
from icem_guard.logic.counterfactuals import find_counterfactual
from icem_guard.logic.readings import Reading, concept_settings
from tests.support import TICKETS
from tests.support.lists import list_decider, list_parts

BOOK = ["workaround => routine", "outage => urgent", "thanks => routine"]
# Validation texts by outage, workaround and thanks: how many were urgent, and how many routine.
TALLY = {"100": [9, 1], "110": [1, 5], "001": [0, 4], "000": [1, 3]}
PARTS = list_parts(TICKETS, BOOK, tally=TALLY)
ROUTER = list_parts(Task(**{**dict(TICKETS), "none_of_these": "routine"}), ["outage => urgent"], tally=TALLY)

rules = st.builds(
    Rule,
    literals=st.dictionaries(st.sampled_from(list(TICKETS.concepts)), st.booleans(), min_size=1),
    label=st.sampled_from(TICKETS.labels),
)
# For each concept: whether it is true, and two scores that say so.
twins = st.booleans().flatmap(
    lambda true: st.tuples(*[st.floats(0.5001, 1) if true else st.floats(0, 0.5)] * 2)
)


def decide(scores, parts=PARTS, on_topic=True, legible=1.0, **policy):
    reading = Reading.of(np.array([scores]), on_topic=np.array([on_topic]), legible=np.array([legible]))
    return list_decider(parts, **policy).decide(reading)[0]


@given(st.lists(rules, max_size=6, unique=True), st.tuples(twins, twins, twins))
def test_the_same_true_concepts_give_the_same_rule_and_label(book, scores):
    reading = Reading.of(
        np.array(scores).T, embeddings=np.arange(24.0).reshape(2, 3, 4), black_box=np.arange(2)
    )
    one, other = list_decider(list_parts(TICKETS, book, tally=TALLY)).decide(reading)
    assert (one.rule, one.label, one.rivals) == (other.rule, other.label, other.rivals)
    holding = [rule for rule in book if rule.holds(one.concepts)]
    assert one.rule == next(iter(holding), None)
    assert one.rivals == [rule for rule in holding if rule.label != one.label]
    assert 0 <= one.confidence <= 1


def test_confidence_falls_when_the_rule_barely_holds_or_an_earlier_rival_nearly_does():
    clear, faint, threatened = map(decide, [(1, 0, 0), (0.6, 0, 0), (1, 0.45, 0)])
    assert clear.confidence == pytest.approx(0.9, abs=0.01)
    assert max(faint.confidence, threatened.confidence) < 0.8


def test_each_rule_has_the_texts_that_it_decides_and_a_ban_passes_them_on():
    def record(**policy):
        entries = list_decider(PARTS, **policy).entries()
        return {str(entry.rule): (entry.decisions, entry.decision_precision) for entry in entries}

    assert record() == {BOOK[0]: (6, 5 / 6), BOOK[1]: (10, 0.9), BOOK[2]: (4, 1)}
    assert record(ban=BOOK[0]) == {BOOK[1]: (16, 10 / 16), BOOK[2]: (4, 1), BOOK[0]: (None, None)}
    assert record(pin=BOOK[1]) == {BOOK[1]: (16, 10 / 16), BOOK[0]: (0, None), BOOK[2]: (4, 1)}
    assert list_decider(PARTS).entries()[1].precision == 10 / 16
    assert decide((1, 1, 0), ban=BOOK[0]).label == "urgent"


def test_none_of_these_takes_off_topic_texts_and_those_that_no_rule_fits():
    unfit, foreign = decide((0.1, 0, 0), ROUTER), decide((0.9, 0, 0), ROUTER, on_topic=False)
    assert (unfit.label, unfit.rule, foreign.label, foreign.rule) == ("routine", None, "routine", None)
    assert "No rule holds" in unfit.reason
    assert "off-topic" in foreign.reason
    assert unfit.confidence > foreign.confidence > 0.5
    assert decide((0.1, 0, 0), ROUTER, otherwise="urgent").label == "urgent"
    assert decide((0.1, 0, 0), ROUTER, on_topic=False, otherwise="urgent").label == "routine"


@pytest.mark.parametrize(
    ("scores", "options"),
    [
        ((0.7, 0, 0), {}),
        ((0.7, 0, 0), {"pin": "outage => routine"}),
        ((0.3, 0, 0), {"otherwise": "routine"}),
        ((0.3, 0, 0), {"parts": ROUTER}),
    ],
)
def test_under_min_confidence_there_is_no_decision_whatever_gave_it(scores, options):
    sure = decide(scores, **options)
    assert decide(scores, **options, min_confidence=sure.confidence).label == sure.label is not None
    unsure = decide(scores, **options, min_confidence=sure.confidence + 0.001)
    assert (unsure.label, unsure.rule, unsure.source, unsure.concepts) == (None, None, None, sure.concepts)
    assert f"would give '{sure.label}'" in unsure.reason


@pytest.mark.parametrize(
    ("scores", "legible", "options", "label"),
    [
        ((1, 0, 0), 0.5, {}, "urgent"),
        ((1, 0, 0), 0.0, {}, None),
        ((1, 0, 0), 0.5, {"on_topic": False}, None),
        ((1, 0, 0), 0.0, {"pin": "outage => urgent"}, "urgent"),
        ((1, 0, 0), 0.5, {"pin": "~thanks => routine"}, None),
        ((0, 0, 0), 0.5, {"otherwise": "routine"}, None),
        ((0, 0, 1), 0.5, {}, "routine"),
        ((0, 0, 1), 0.5, {"otherwise": "routine"}, None),
        ((0, 0, 1), 0.5, {"parts": list_parts(TICKETS, [*BOOK, "~outage => routine"])}, None),
        ((0, 0, 0), 0.0, {"parts": ROUTER, "on_topic": False}, None),
    ],
)
def test_on_unread_text_only_what_was_found_decides(scores, legible, options, label):
    made = decide(scores, legible=legible, **options)
    assert made.label == label
    assert label or "could not be read" in made.reason


def test_setting_a_concept_makes_a_text_legible():
    reading = Reading.of(np.zeros((1, 3)), legible=np.zeros(1))
    [made] = list_decider(PARTS).decide(reading.with_concepts(concept_settings(TICKETS, {"outage": True})))
    assert made.label == "urgent"


@pytest.mark.parametrize("score", [np.nan, np.inf])
def test_a_score_that_is_not_finite_decides_nothing(score):
    with pytest.raises(ICEMError, match="not a finite number"):
        decide((score, 0, 0), otherwise="routine")


def test_a_task_with_no_labels_gives_concepts_and_says_so():
    parts = list_parts(Task(name="t", concepts={f"c{index}": "x" for index in range(48)}), [])
    made = decide([0.9] * 48, parts)
    assert (made.label, made.concepts["c47"]) == (None, 0.9)
    assert "no labels" in made.reason
    assert find_counterfactual(list_decider(parts), Reading.of(np.zeros((1, 48)))) is None
