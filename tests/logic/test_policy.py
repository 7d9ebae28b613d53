import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from icem_guard import ICEMError, Policy, Rule
from tests.support import TICKETS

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


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("pin: [outage => urgent]\nban: [Outage -> urgent]", "both pinned and banned"),
        ("pin: [outge => urgent]", "Did you mean 'outage'"),
        ("otherwise: maybe", "Unknown label 'maybe'"),
        ("pins: [outage => urgent]", "unknown key 'pins'"),
        ("pin:\n  - ! outage => routine", "quotation marks"),
        ("version: 7", "format version 7"),
    ],
)
def test_a_bad_policy_names_its_fault(tmp_path, content, message):
    (tmp_path / "policy.yaml").write_text(content)
    with pytest.raises(ICEMError, match=f"policy.yaml.*{message}"):
        Policy.load(tmp_path / "policy.yaml", TICKETS)
