import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from icem_guard import ICEMError
from icem_guard.cli.replay import replay
from icem_guard.guard import audit
from icem_guard.guard.replay import replay_log
from icem_guard.langchain import Block, ICEMMiddleware

BAD = "The food was disgusting and inedible."
GOOD = "The food was delicious."
SAMPLE = Path(__file__).with_name("audit_v1.jsonl")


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


@pytest.mark.slow
def test_threads_and_processes_lose_and_mix_no_lines(tmp_path):
    log = tmp_path / "log"
    # The module is run by its path, since importing its package takes seconds.
    script = (
        "import runpy, sys; write = runpy.run_path(sys.argv[1])['open_audit'](sys.argv[2])\n"
        "print(flush=True)\n"
        "for n in range(50): write({'id': f'{sys.argv[3]}{n}', 'text': 'x' * 20_000})"
    )
    command = [sys.executable, "-c", script, audit.__file__, str(log)]
    write = audit.open_audit(log)
    with subprocess.Popen([*command, "a"], stdout=subprocess.PIPE) as other, ThreadPoolExecutor(4) as pool:
        other.stdout.readline()
        list(pool.map(write, [{"id": f"b{n}", "text": "y" * 20_000} for n in range(50)]))
    assert sorted(record["id"] for record in records(log)) == sorted(
        f"{w}{n}" for w in "ab" for n in range(50)
    )


def test_half_a_line_from_a_crash_spoils_neither_the_next_line_nor_a_replay(critic, tmp_path, caplog):
    log = tmp_path / "log"
    log.write_text('{"version": 1, "ti')
    audit.open_audit(log)(records(SAMPLE)[0])
    assert replay_log(critic, log).replayed == 1
    assert "line 1 is not an audit record" in caplog.text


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


@pytest.mark.slow
def test_the_command_replays_a_version_1_log(tmp_path, capsys):
    policy = tmp_path / "policy.yaml"
    policy.write_text('pin: ["bad_food => positive"]')
    replay("restaurant", SAMPLE, policy)
    printed = capsys.readouterr()
    change = json.loads(printed.out)
    assert (change["before"]["text"], change["after"]["rule"]) == (BAD, "bad_food => positive")
    assert "1 of 2 decisions would change." in printed.err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"text": None}, "audit_text=True"),
        ({"version": 2}, "Upgrade"),
        ({"task": "drug"}, "Its tasks are: drug"),
    ],
)
def test_a_log_that_cannot_be_replayed_says_why(critic, tmp_path, changes, message):
    log = tmp_path / "log"
    log.write_text(json.dumps({**records(SAMPLE)[0], **changes}))
    with pytest.raises(ICEMError, match=message):
        replay_log(critic, log)
