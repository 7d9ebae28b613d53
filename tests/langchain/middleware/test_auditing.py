import json
from datetime import UTC, datetime

import pytest

from icem_guard import ICEMError
from icem_guard.guard.logs.replay import replay_log
from icem_guard.langchain import Block, ICEMMiddleware
from tests.support import SAMPLES

BAD = "The food was disgusting and inedible."
GOOD = "The food was delicious."
SAMPLE = SAMPLES / "audit-v1.jsonl"


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


async def test_a_line_explains_the_decision_and_holds_no_text_unless_asked(critic, talk, tmp_path):
    log = tmp_path / "logs" / "decisions.jsonl"
    await talk([BAD], ICEMMiddleware(critic, actions={"negative": Block()}, audit=log)).say(
        "Well?", thread="t7"
    )
    (record,), prediction = records(log), critic.predict(BAD)
    assert record.keys() == records(SAMPLE)[0].keys() - {"text"}
    assert abs(datetime.now(UTC) - datetime.fromisoformat(record["time"])).total_seconds() < 60
    expected = {
        "version": 1,
        "thread": "t7",
        "stage": "reply",
        "label": "negative",
        "rule": "bad_food => negative",
        "source": "pinned",
        "concepts": prediction.concepts,
        "confidence": prediction.confidence,
        "action": "block",
        "fingerprint": critic.fingerprint,
    }
    assert {key: record[key] for key in expected} == expected
    assert "inedible" not in log.read_text()


async def test_a_stored_text_stays_on_one_line(critic, talk_once, tmp_path):
    log, text = tmp_path / "log", 'Good food.\n{"version": 1}\u2028é 🍝'
    await talk_once([text], ICEMMiddleware(critic, audit=str(log), audit_text=True)).say("Well?")
    assert [record["text"] for record in records(log)] == [text]


def test_a_log_that_cannot_be_written_is_refused_at_construction(critic, tmp_path):
    with pytest.raises(ICEMError, match="Cannot write the audit log"):
        ICEMMiddleware(critic, audit=tmp_path)


async def test_a_call_that_cannot_be_recorded_runs_only_in_shadow_mode(critic, talk_once, calls):
    def broken(record):
        raise ConnectionError

    live, shadow = (
        talk_once([calls(GOOD), "Done."], ICEMMiddleware(critic, on="tool_call", audit=broken, shadow=shadow))
        for shadow in (False, True)
    )
    with pytest.raises(ConnectionError):
        await live.say("Go.")
    await shadow.say("Go.")
    assert (live.ran, shadow.ran) == ([], [GOOD])


async def test_replay_lists_what_a_new_policy_changes(critic, talk_once, tmp_path):
    log = tmp_path / "log"
    chat = talk_once([GOOD, BAD], ICEMMiddleware(critic, audit=log, audit_text=True, context=1))
    await chat.say("Well?")
    await chat.say("Well?", thread="two")
    assert replay_log(critic, log) == (2, [])
    (change,) = replay_log(critic.with_policy({"pin": ["bad_food => positive"]}), log).changed
    assert (change.line, change.before.thread, change.after.label) == (2, "two", "positive")
