import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from icem_guard import ICEMError, Policy, Rule
from tests.support import SAMPLES, TICKETS

rules = st.builds(
    Rule,
    literals=st.dictionaries(st.sampled_from(list(TICKETS.concepts)), st.booleans(), min_size=1),
    label=st.sampled_from(TICKETS.labels),
)


@given(st.lists(rules, max_size=5))
def test_a_policy_is_refused_exactly_when_a_pin_can_never_fire(pins):
    worlds = [dict(zip(TICKETS.concepts, row, strict=True)) for row in itertools.product((0, 1), repeat=3)]
    fired = {next((place for place, pin in enumerate(pins) if pin.holds(world)), None) for world in worlds}
    if fired >= set(range(len(pins))):
        assert Policy.load({"pin": pins}, TICKETS).pin == tuple(map(str, pins))
    else:
        with pytest.raises(ICEMError, match="can never fire"):
            Policy.load({"pin": pins}, TICKETS)


def test_a_policy_file_round_trips(tmp_path):
    path = tmp_path / "policy.yaml"
    path.write_text("pin:\n  - ~Outage -> Routine\nban:\notherwise: URGENT\n")
    policy = Policy.load(path, TICKETS)
    assert policy == Policy(pin=["~outage => routine"], otherwise="urgent")
    path.write_text(policy.to_yaml())
    assert Policy.load(path, TICKETS) == policy


def test_thresholds_and_added_concepts_round_trip_and_fit_the_task_that_they_extend(tmp_path):
    path = tmp_path / "policy.yaml"
    path.write_text(
        "pin: fire => urgent\nthresholds: {Fire: 0.3}\nmin_confidence: 0.7\nconcepts:\n  fire: It burns.\n"
        "  calm: {statement: All is well., supports: routine}\n"
    )
    policy = Policy.load(path, TICKETS)
    assert (policy.thresholds, policy.min_confidence) == ({"fire": 0.3}, 0.7)
    path.write_text(policy.to_yaml())
    assert Policy.load(path, TICKETS) == Policy.load(path, policy.extend(TICKETS)) == policy
    assert list(policy.extend(TICKETS).concepts) == [*TICKETS.concepts, "fire", "calm"]


def test_a_version_1_policy_is_written_as_it_was():
    file = SAMPLES / "model-v1" / "policy.yaml"
    assert Policy.load(file, TICKETS).to_yaml() == file.read_text()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("pin: [outage => urgent]\nban: [Outage -> urgent]", "both pinned and banned"),
        ("pin: [outge => urgent]", "Did you mean 'outage'"),
        ("otherwise: maybe", "Unknown label 'maybe'"),
        ("pins: [outage => urgent]", "unknown key 'pins'"),
        ("pin:\n  - ! outage => routine", "quotation marks"),
        ("thresholds: {outage: 1.5}", "threshold of 'outage' is '1.5'"),
        ("thresholds: {outage: 0}", "threshold of 'outage' is '0'"),
        ("thresholds: {outage: .nan}", "threshold of 'outage'"),
        ("thresholds: {outage: nan}", "threshold of 'outage'"),
        ("thresholds: {outage: 30%}", "threshold of 'outage' is '30%'"),
        ("thresholds: {outge: 0.3}", "'outge' in 'thresholds'. Did you mean 'outage'"),
        ("thresholds: {outage: 0.3, Outage: 0.4}", "'outage' has two thresholds"),
        ("min_confidence: 70", "'min_confidence' is '70'"),
        ("concepts: {Outage: It is down.}", "adds the concept 'Outage', but the task already has 'outage'"),
        ("concepts: {label: It is down.}", "'label' has the name of a data column"),
        ("concepts: {fire: ''}", "in 'fire'"),
        ("version: 7", "format version 7"),
    ],
)
def test_a_bad_policy_names_its_fault(tmp_path, content, message):
    (tmp_path / "policy.yaml").write_text(content)
    with pytest.raises(ICEMError, match=f"policy.yaml.*{message}"):
        Policy.load(tmp_path / "policy.yaml", TICKETS)


def test_too_many_pins_are_refused_at_once():
    with pytest.raises(ICEMError, match="10,000 pins, and the limit is 2,000"):
        Policy.load({"pin": ["outage => urgent"] * 10_000}, TICKETS)


def test_thousands_of_idle_bans_get_a_few_notices(restaurant, caplog):
    signs = itertools.product(("", "~"), repeat=8)
    bodies = [" & ".join(map("".join, zip(row, restaurant.task.concepts, strict=False))) for row in signs]
    restaurant.with_policy({"ban": [f"{body} => negative" for body in bodies] * 8})
    assert len(caplog.records) == 11
    assert "more bans" in caplog.text


@given(rules)
def test_our_own_spelling_of_a_rule_means_what_any_other_does(rule):
    assert (
        Rule.parse(str(rule), TICKETS) == Rule.parse(str(rule).replace("&", "and").upper(), TICKETS) == rule
    )
