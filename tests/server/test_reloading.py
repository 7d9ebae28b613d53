import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from icem_guard.server.reloading import live_guard, live_model
from tests.support import MIXED_REVIEW
from tests.support.guards import user, write_guard
from tests.support.service import SHOP, metric, serving, wait_until

EXAMPLE = "examples: [{messages: [{role: user, content: My lawyer}], expect: [legal]}]"


def settle(live):
    live.refresh()
    live.refresh()


def test_an_edited_guard_takes_over_with_no_request_lost_and_a_broken_one_does_not(tmp_path, caplog):
    path, done = write_guard(tmp_path, SHOP), threading.Event()
    with serving(live_guard(str(path), None, "cpu")) as client, ThreadPoolExecutor(1) as pool:

        def action():
            answer = client.post("/v1/check", json={"messages": [user("My pin is 1234.")]})
            return answer.raise_for_status().json()["action"]

        def keep_asking():
            actions = []
            while not done.wait(0.005):
                actions.append(action())
            return actions

        asking = pool.submit(keep_asking)
        try:
            assert action() == "pass"
            write_guard(tmp_path, SHOP.replace("pattern: password", "pattern: password|pin"))
            wait_until(lambda: action() == "block")
            write_guard(tmp_path, SHOP.replace("rule: password", "rule: pasword"))
            wait_until(lambda: client.get("/healthz").json()["reload_error"])
            assert "Did you mean 'password'" in client.get("/healthz").json()["reload_error"]
            assert (action(), metric(client, "reload_failed")) == ("block", 1)
        finally:
            done.set()
        actions = asking.result()
        assert actions == sorted(actions, reverse=True)
        assert set(actions) == {"pass", "block"}
        assert caplog.text.count("stays in force") == 1
        write_guard(tmp_path, SHOP)
        wait_until(lambda: action() == "pass")
        assert client.get("/healthz").json()["reload_error"] is None


def test_a_file_that_is_still_being_written_or_is_gone_changes_nothing(tmp_path):
    live = live_guard(str(write_guard(tmp_path, SHOP)), None, "cpu")
    first = live.current
    for end in ("  - {rule: card_back", "  - {rule: lawyer"):
        path = write_guard(tmp_path, SHOP.partition(end)[0])
        live.refresh()
    path.unlink()
    settle(live)
    assert (live.current, "shop.yaml" in live.problem) == (first, True)


def test_a_policy_is_followed_beside_the_model_or_where_it_is_named(restaurant, tmp_path):
    restaurant.save(tmp_path / "model")
    named = tmp_path / "named.yaml"
    named.write_text("pin: [good_food => positive]")
    for policy in (None, named):
        live = live_model(str(tmp_path / "model"), policy, None, "cpu")
        (policy or tmp_path / "model/policy.yaml").write_text("pin: [bad_service => negative]")
        settle(live)
        assert str(live.current.predict(MIXED_REVIEW).rule) == "bad_service => negative"
    named.write_text("")
    settle(live)
    assert live.current.policy.pin == ("bad_service => negative",)


def test_a_guard_follows_the_policy_of_a_model_that_reads_for_it(restaurant, tmp_path):
    restaurant.save(tmp_path / "reader")
    text = (
        "concepts: {bad_food: {of: input, model: reader}}\nrules: [{rule: bad_food => a, on: input, ask: }]"
    )
    live = live_guard(str(write_guard(tmp_path, text)), None, "cpu")
    before = live.current.fingerprint
    (tmp_path / "reader/policy.yaml").write_text("thresholds: {bad_food: 0.2}")
    settle(live)
    assert live.current.fingerprint != before


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (SHOP, SHOP.partition("  - {rule: lawyer")[0], "half written"),
        (SHOP + EXAMPLE, SHOP.replace("lawyer}", "solicitor}"), "half written"),
        (SHOP + EXAMPLE, SHOP.replace("lawyer}", "solicitor}") + EXAMPLE, "expected [legal], and found []"),
        (SHOP, SHOP.partition("  - {rule: lawyer")[0] + "...\n", None),
    ],
    ids=range(4),
)
def test_a_guard_that_lost_its_end_or_fails_its_examples_does_not_take_over(tmp_path, old, new, problem):
    live = live_guard(str(write_guard(tmp_path, old)), None, "cpu")
    first = live.current
    write_guard(tmp_path, new)
    settle(live)
    assert (live.current is first and problem in live.problem) if problem else live.current is not first
