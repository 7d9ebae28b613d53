"""Graded literals, from typing one to the label that it gives."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icem_guard import ICEMError, Policy, Rule
from icem_guard.logic.counterfactuals import find_counterfactual
from icem_guard.logic.readings import Reading
from icem_guard.logic.rules import can_escape
from icem_guard.logic.tally import Tally, count_patterns, grades_of
from icem_guard.logic.wording import rule_in_words
from tests.support import TICKETS
from tests.support.lists import list_decider, list_parts

NAMES = list(TICKETS.concepts)
SCORES = [0, 0.1, 0.2, 0.3, 0.5, 0.6, 0.8, 0.9, 1]
FORMS = st.sampled_from(["{}", "~{}", "{} > 0.2", "{} < 0.2", "{} > .8", "{}<0.8", "{} < 0.5"])
RULES = st.builds(
    lambda forms, label: Rule.parse(
        f"{' & '.join(form.format(name) for name, form in forms.items())} => {label}", TICKETS
    ),
    st.dictionaries(st.sampled_from(NAMES), FORMS, min_size=1),
    st.sampled_from(TICKETS.labels),
)
ROWS = st.lists(st.sampled_from(SCORES), min_size=3, max_size=3)


def concepts(row):
    return dict(zip(NAMES, row, strict=True))


def test_a_graded_literal_keeps_its_number_and_is_strict():
    rule = Rule.parse("if Outage > 0.8 and workaround < 0.2 then urgent", TICKETS)
    assert (rule.literals, rule.thresholds) == (
        {"outage": True, "workaround": False},
        {"outage": 0.8, "workaround": 0.2},
    )
    assert [rule.holds(concepts([*row, 0])) for row in ([0.81, 0.19], [0.8, 0.19], [0.81, 0.2])] == [
        True,
        False,
        False,
    ]
    assert (
        Rule.parse("outage > 0.5 => urgent")
        == Rule.parse("outage => urgent")
        != Rule.parse("outage > 0.6 => urgent")
    )
    assert rule_in_words(TICKETS, rule) == (
        "If it is clear that a server is down and there is little sign that there is a workaround, the label is urgent."
    )


@pytest.mark.parametrize(
    "body", ["outage > 80", "outage >= 0.8", "~outage > 0.8", "outage > high", "outage > 0.2 & outage < 0.8"]
)
def test_a_comparison_that_cannot_be_meant_is_refused(body):
    with pytest.raises(ICEMError, match=r"(Compare|compared twice) "):
        Rule.parse(f"{body} => urgent", TICKETS)


@given(RULES)
def test_it_parses_back_from_its_spelling(rule):
    assert Rule.parse(str(rule)) == Rule.parse(str(rule), TICKETS) == rule


@given(RULES, st.lists(RULES, max_size=4))
def test_a_rule_can_fire_exactly_when_some_scores_reach_it(rule, earlier):
    rows = map(concepts, product(SCORES, repeat=3))
    assert can_escape(rule, earlier) == any(
        rule.holds(row) and not any(e.holds(row) for e in earlier) for row in rows
    )


def test_a_pin_behind_a_looser_one_is_refused():
    Policy.load({"pin": ["outage > 0.8 => urgent", "outage => routine"]}, TICKETS)
    with pytest.raises(ICEMError, match="can never fire"):
        Policy.load({"pin": ["outage => routine", "outage > 0.8 => urgent"]}, TICKETS)


@given(st.lists(RULES, min_size=1, max_size=4, unique=True), ROWS)
def test_the_first_rule_that_holds_decides_and_a_counterfactual_is_found_if_there_is_one(book, row):
    decider, reading = list_decider(list_parts(TICKETS, book)), Reading.of(np.array([row], float))

    def first(scores):
        return next((rule for rule in book if rule.holds(concepts(scores))), None)

    assert decider.decide(reading)[0].rule == first(row)
    label, turned = first(row) and first(row).label, find_counterfactual(decider, reading)
    others = {
        rule.label for scores in product(*((score, 0, 1) for score in row)) if (rule := first(scores))
    } - {label}
    assert (turned.prediction.label in others) if turned else not others


@given(RULES)
def test_a_record_counts_the_texts_on_which_the_rule_holds(rule):
    scores, grades = np.random.default_rng(0).random((200, 3)), grades_of([rule])
    tally = Tally(count_patterns(scores, np.zeros(200, int), TICKETS, grades), TICKETS, grades)
    assert tally.record(rule).coverage == np.mean([rule.holds(concepts(row)) for row in scores])
    assert tally.record(Rule.parse("outage > 0.33 => urgent")).coverage is None
