"""Deciding on scores alone: no text is read here."""

import numpy as np
import pytest

from icem_guard import ICEMError, Policy, Rule, Task
from icem_guard.logic.calibration import Scaling
from icem_guard.logic.counterfactuals import find_counterfactual
from icem_guard.logic.decider import Choice, Decider, concepts_of
from icem_guard.logic.parts import Manifest, Parts
from icem_guard.logic.readings import Reading, concept_settings
from tests.support import TICKETS
from tests.support.lists import list_parts

BOOK = ["outage & ~workaround => urgent", "thanks => routine"]
# Validation texts by outage, workaround and thanks: how many were urgent, and how many routine.
TALLY = {"100": [3, 1], "001": [0, 4], "000": [0, 2]}
PARTS = list_parts(TICKETS, BOOK, tally=TALLY)
# Its confidence is its rule's precision.
PARTS = PARTS.updated(network=PARTS.manifest.network.model_copy(update={"confidence": (0, 1, 0, 0)}))


class FirstThatHolds:
    """A head with no network."""

    ordered, writes = False, None

    def choices(self, reading, book):
        return [
            next((Choice(rule.label, 0.5, rule, book[rule]) for rule in book if rule.holds(concepts)), None)
            for concepts in concepts_of(TICKETS, reading)
        ]


def reading(*scores, on_topic=True):
    return Reading.of(np.array([scores]), on_topic=np.array([on_topic]))


def decider(**policy):
    return Decider(PARTS, FirstThatHolds(), Policy.load(policy, TICKETS))


def test_the_head_gets_each_rules_smoothed_precision():
    [made] = decider().decide(reading(0.9, 0.5, 0.1))
    assert (made.label, str(made.rule), made.source, made.confidence) == (
        "urgent",
        BOOK[0],
        "learned",
        0.6667,
    )


def test_the_first_pin_that_holds_wins_and_is_as_sure_as_its_concepts():
    pins = ["outage & ~thanks => routine", "outage => urgent"]
    [made] = decider(pin=pins).decide(reading(0.9, 0.1, 0.2, on_topic=False))
    assert (str(made.rule), made.source, made.confidence) == (pins[0], "pinned", 0.72)
    assert made.rivals == [Rule.parse(pins[1]), Rule.parse(BOOK[0])]


def test_an_off_topic_text_gets_no_label_until_a_person_sets_a_concept():
    off_topic, steered = reading(0.9, 0.1, 0.1, on_topic=False), decider(otherwise="routine")
    assert steered.decide(off_topic.with_concepts(concept_settings(TICKETS, {})))[0].label is None
    [made] = steered.decide(off_topic.with_concepts(concept_settings(TICKETS, {"Thanks": False})))
    assert (made.label, made.concepts) == ("urgent", {"outage": 0.9, "workaround": 0.1, "thanks": 0})


def test_otherwise_is_as_sure_as_the_nearest_rule_is_far():
    [made] = decider(otherwise="routine").decide(reading(0.4, 0.25, 0.1))
    assert (made.label, made.source, made.confidence) == ("routine", "otherwise", 0.7)


@pytest.mark.parametrize(
    ("workaround", "detail"),
    [(0.9, "on the concepts found (workaround)"), (0.5, "because no concept was found in the text")],
)
def test_no_decision_says_which_concepts_were_found(workaround, detail):
    [made] = decider().decide(reading(0.1, workaround, 0.1))
    assert (made.label, made.confidence, made.reason) == (None, 0, f"No rule holds {detail}.")


def test_a_banned_rule_leaves_its_texts_to_the_others(caplog):
    assert decider(ban=BOOK[:1]).decide(reading(0.9, 0.1, 0.9))[0].label == "routine"
    assert caplog.text == ""
    decider(ban=["thanks => urgent"])
    assert "changes nothing" in caplog.text
    with pytest.raises(ICEMError, match="needs a rulebook"):
        Decider(PARTS, None, Policy(ban=BOOK))


def test_entries_give_each_rule_once_with_its_record():
    entries = decider(pin=["workaround => routine", BOOK[1]], ban=BOOK[:1]).entries()
    assert [(str(entry.rule), entry.source, entry.coverage, entry.precision) for entry in entries] == [
        ("workaround => routine", "pinned", 0, None),
        (BOOK[1], "pinned", 0.4, 1),
        (BOOK[0], "banned", 0.4, 0.75),
    ]


def test_of_the_smallest_changes_that_turn_the_label_the_surest_is_given():
    pins = ["outage & thanks => urgent", "outage & workaround => routine", "~outage & ~workaround => routine"]
    found = find_counterfactual(decider(pin=pins), reading(0.9, 0.2, 0.1))
    assert (found.concepts, found.prediction.confidence) == ({"workaround": True}, 0.9)


def test_a_search_that_grows_too_large_says_how_far_it_got():
    task = Task(name="wide", labels=["a", "b"], concepts={f"c{number}": "x" for number in range(201)})
    parts = Parts(task, Manifest(concepts=Scaling.identity(201)), {})
    with pytest.raises(ICEMError, match="No change of up to 1 concepts"):
        find_counterfactual(
            Decider(parts, None, Policy(pin=[f"{name} => a" for name in task.concepts], otherwise="a")),
            reading(*[0.1] * 201),
        )


def test_a_concept_cannot_be_set_two_ways():
    with pytest.raises(ICEMError, match="set twice"):
        concept_settings(TICKETS, {"outage": True, "Outage": 0})
