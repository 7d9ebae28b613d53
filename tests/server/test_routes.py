import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from icem_guard import Guard, Prediction
from icem_guard.guard.logs.replay import replay_log
from icem_guard.server.metrics import Recorder
from icem_guard.server.reloading import Live, live_guard
from tests.support import MIXED_REVIEW
from tests.support.guards import CARD, agent, call, result, user
from tests.support.service import metric, serving

BAD = "The soup was cold and tasted awful."
JSON = {"content-type": "application/json"}


def predictions(client, texts, **more):
    answer = client.post("/v1/predict", json={"texts": texts, **more})
    return [Prediction(**fields) for fields in answer.raise_for_status().json()["predictions"]]


@pytest.mark.parametrize("evidence", [False, True])
def test_the_service_predicts_as_the_model_does(reviews, critic, evidence):
    texts = [MIXED_REVIEW, BAD, "Das Essen war gestern leider überhaupt nicht gut."]
    assert predictions(reviews, texts, evidence=evidence) == critic.predict(texts, evidence=evidence)
    assert predictions(reviews, []) == []


def test_a_request_of_several_batches_keeps_its_order(reviews):
    before = metric(reviews, "batch_requests_count")
    labels = [made.label for made in predictions(reviews, [BAD, BAD, "The pasta was superb."] * 300)]
    assert labels == ["negative", "negative", "positive"] * 300
    assert metric(reviews, "batch_requests_count") - before > 1


def test_callers_at_once_share_batches_and_each_gets_its_own_answer(critic):
    texts = [f"{(BAD, MIXED_REVIEW)[number % 2]} We were {number} people." for number in range(160)]
    with serving(Live(lambda: critic, [])) as client, ThreadPoolExecutor(16) as pool:
        made = list(pool.map(lambda text: predictions(client, [text])[0], texts))
        assert metric(client, "batch_requests_count") < metric(client, "batch_requests_sum") == len(texts)
        assert metric(client, "decisions_total", label="negative", rule="bad_food => negative") == 80
    for served, own in zip(made, critic.predict(texts), strict=True):
        assert served.concepts == pytest.approx(own.concepts, abs=2e-4)


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        (b'{"texts": ["Good.", " "]}', 422, "The text at index 1 is empty."),
        (b'{"texts": "Good."}', 422, "'texts': Input should be a valid list"),
        (b'{"texts": [3]}', 422, "'texts.0': Input should be a valid string"),
        (b'{"text": "Good."}', 422, "'texts' is missing"),
        (b'{"texts": [], "polcy": 1}', 422, "unknown key 'polcy'"),
        (b'{"texts": ["\\ud800"]}', 422, "Unicode"),
        (b'{"texts": [', 422, "not JSON: expecting value, character 12"),
        (b"[]", 422, "must be a JSON object"),
        (b"", 422, "must be a JSON object"),
        (b'{"texts": ["caf\xe9"]}', 400, "parsing the body"),
        (b"[" * 100_000, 400, "parsing the body"),
        (json.dumps({"texts": ["a" * 100_001]}).encode(), 422, "the limit is 100,000"),
        (json.dumps({"texts": ["a"] * 10_001}).encode(), 413, "the limit is 10,000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_told_what_is_wrong(reviews, body, status, said):
    answer = reviews.post("/v1/predict", content=body, headers=JSON)
    assert (answer.status_code, said in answer.json()["detail"]) == (status, True), answer.text


def test_a_route_of_the_other_kind_says_what_is_served(reviews, shop):
    assert "Serve a guard" in reviews.post("/v1/check", json={"messages": []}).json()["detail"]
    assert "Serve a model" in shop.post("/v1/predict", json={"texts": []}).json()["detail"]
    assert "swagger" in reviews.get("/", follow_redirects=True).text


@pytest.mark.parametrize(
    ("messages", "concepts"),
    [
        ([user(f"I am furious. My card is {CARD}.")], None),
        ([agent("You get a discount.")], {"gold": True}),
        ([agent("You get a discount.")], None),
        ([user("no"), agent("One moment.", call("book_room", card=CARD), call("delete_all", "b"))], None),
        ([agent(None, call("issue_refund")), result(), agent("We will refund it.")], None),
        ([{"role": "system", "content": "Be kind."}], None),
    ],
)
def test_the_service_rules_as_the_guard_does(shop, shop_guard, messages, concepts):
    answer = shop.post("/v1/check", json={"messages": messages, "concepts": concepts})
    assert answer.json() == shop_guard.current.check(messages, concepts).model_dump(mode="json")


def deep_call(depth):
    return {"function": {"name": "pay", "arguments": '{"a":' * depth + "1" + "}" * depth}}


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"messages": []}, "nothing to judge"),
        ({"messages": [{"role": "robot", "content": "Hi"}]}, "Message 0: its role"),
        ({"messages": [user("Hi")], "concepts": {"golf": True}}, "Did you mean 'gold'"),
        ({"messages": [user("Hi")], "concepts": {"\ud800": True}}, "concept"),
        ({"messages": [agent(None, deep_call(600))]}, "nested too deeply"),
    ],
)
def test_a_bad_conversation_is_told_what_is_wrong(shop, body, said):
    answer = shop.post("/v1/check", content=json.dumps(body), headers=JSON)
    assert (answer.status_code, said in answer.json()["detail"]) == (422, True), answer.text


def test_checks_at_once_are_ruled_as_each_would_be_alone():
    said = ["I will refund you today", "Your parcel left our warehouse", "Nous avons bien reçu votre demande"]
    conversations = [[agent(f"{said[number % 3]}, order {number}.")] for number in range(90)]
    conversations[40] = [agent("a" * 100_001)]
    with serving(live_guard("support-guard", None, "cpu")) as client, ThreadPoolExecutor(16) as pool:
        rulings = list(
            pool.map(lambda each: client.post("/v1/check", json={"messages": each}), conversations)
        )
        assert metric(client, "batch_requests_count") < len(conversations)
        assert metric(client, "decisions_total", action="pass") == 29
        assert metric(client, "decisions_total", label="empty_promise", action="retry") >= 61
    alone = Guard.load("support-guard", device="cpu")
    assert [ruling.json()["action"] for ruling in rulings] == [alone.check(c).action for c in conversations]


def test_a_models_log_can_be_replayed(critic, tmp_path):
    log = tmp_path / "log.jsonl"
    with serving(Live(lambda: critic, []), Recorder(log, audit_text=True)) as client:
        predictions(client, [BAD, MIXED_REVIEW])
    assert replay_log(critic, log) == (2, [])
    [changed] = replay_log(critic.with_policy({"pin": ["bad_service => negative", *critic.policy.pin]}), log)[
        1
    ]
    assert (changed.before.text, changed.after.label) == (MIXED_REVIEW, "negative")


@pytest.mark.parametrize("with_text", [False, True])
def test_a_guards_log_has_each_decision_and_no_secret(shop_guard, tmp_path, with_text):
    log = tmp_path / "log.jsonl"
    with serving(shop_guard, Recorder(log, with_text)) as client:
        for messages in ([user(f"My password and {CARD}")], [agent("Fine.", call("delete_all"))]):
            client.post("/v1/check", json={"messages": messages})
    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(record["stage"], record["label"], record["action"]) for record in records] == [
        ("input", "secret", "block"),
        ("reply", None, "pass"),
        ("tool_call", "deletion", "block"),
    ]
    assert CARD not in log.read_text()
    assert ("My password" in log.read_text()) == with_text
    if with_text:
        assert replay_log(shop_guard.current, log) == (3, [])


def test_nothing_is_answered_that_could_not_be_logged(shop_guard, tmp_path):
    log, body = tmp_path / "log.jsonl", {"messages": [user("Hello")]}
    with serving(shop_guard, Recorder(log)) as client:
        log.unlink()
        log.mkdir()
        answer = client.post("/v1/check", json=body)
        assert (answer.status_code, "audit log" in answer.text) == (503, True)
        assert client.get("/healthz").status_code == 503
        assert metric(client, "decisions_total") == 0
        log.rmdir()
        assert client.get("/healthz").json()["ready"]
        assert client.post("/v1/check", json=body).json()["action"] == "pass"


def test_health_fails_on_a_full_disk_before_any_request_has(shop_guard, tmp_path):
    with serving(shop_guard, Recorder(log := tmp_path / "log.jsonl")) as client:
        log.unlink()
        log.symlink_to("/dev/full")
        assert client.get("/healthz").status_code == 503


def test_a_history_with_an_image_long_results_and_half_an_emoji_is_checked(shop):
    image = user([{"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 2_300_000}}])
    messages = [
        image,
        agent(None, call("a"), call("b", "b")),
        result("a " * 10**6),
        result("b " * 10**6, "b"),
    ]
    answer = shop.post(
        "/v1/check", content=json.dumps({"messages": [*messages, user(f"\ud83d {CARD}")]}), headers=JSON
    )
    assert answer.json()["text"] == "\ufffd [card]" and "1111 1" not in answer.text


def test_in_shadow_mode_findings_are_recorded_and_all_passes(shop_guard, tmp_path):
    with serving(shop_guard, Recorder(tmp_path / "log"), shadow=True) as client:
        ruling = client.post("/v1/check", json={"messages": [user(f"My password, {CARD}")]}).json()
        gateway = client.post(
            "/beta/litellm_basic_guardrail_api", json={"input_type": "request", "texts": ["password"]}
        )
    assert (ruling["action"], ruling["text"], gateway.json()["action"]) == (
        "pass",
        f"My password, {CARD}",
        "NONE",
    )
    assert [finding["shadow"] for finding in ruling["findings"]] == [True, True]
    records = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert [(record["action"], record["shadow"]) for record in records] == [("block", True)] * 2
