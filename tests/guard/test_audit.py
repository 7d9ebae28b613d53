import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from icem_guard import ICEMError
from icem_guard.cli.replay import replay
from icem_guard.guard.logs import audit
from icem_guard.guard.logs.replay import replay_log
from tests.support import SAMPLES

BAD = "The food was disgusting and inedible."
SAMPLE = SAMPLES / "audit-v1.jsonl"


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.slow
def test_threads_and_processes_lose_and_mix_no_lines(tmp_path):
    log = tmp_path / "log"
    script = (
        "import sys; from icem_guard.guard.logs.audit import open_audit; write = open_audit(sys.argv[1])\n"
        "print(flush=True)\n"
        "for n in range(50): write({'id': f'{sys.argv[2]}{n}', 'text': 'x' * 20_000})"
    )
    command = [sys.executable, "-c", script, str(log)]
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
        ({"version": 3}, "Upgrade"),
        ({"task": "drug"}, "those of the task .drug."),
    ],
)
def test_a_log_that_cannot_be_replayed_says_why(critic, tmp_path, changes, message):
    log = tmp_path / "log"
    log.write_text(json.dumps({**records(SAMPLE)[0], **changes}))
    with pytest.raises(ICEMError, match=message):
        replay_log(critic, log)


def test_a_byte_order_mark_from_an_editor_costs_no_record(critic, tmp_path):
    (tmp_path / "log").write_text(json.dumps(records(SAMPLE)[0]), encoding="utf-8-sig")
    assert replay_log(critic, tmp_path / "log").replayed == 1
