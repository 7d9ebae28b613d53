import json
from pathlib import Path

import pytest

from icem_guard.cli import main
from tests.support import needs_module
from tests.support.guards import CARD, agent, call, result, user, write_guard

SHOP = """
concepts:
  pays: {tool: pay}
  gold: {given: true}
  card: {of: reply, pattern: CARD_PATTERN}
rules:
  - {rule: pays & ~gold => unearned, on: tool_call, block: }
  - {rule: card => leak, on: reply, redact: X}
examples:
  - messages: [{role: assistant, content: "4111 1111 1111 1111"}]
    expect: [leak]
"""
PAYS = [user("Hi"), agent(None, call("pay")), result(), agent(f"<script>x</script> {CARD}")]


@pytest.fixture
def run(tmp_path, capsys):
    def run(*arguments, guard=SHOP):
        with pytest.raises(SystemExit) as exit:
            main(["check", str(write_guard(tmp_path, guard)), *map(str, arguments)])
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "log.jsonl"
    lines = [
        {"messages": PAYS, "id": 7},
        {"messages": [user("Hi")]},
        {"messages": PAYS, "concepts": {"gold": 1}},
    ]
    path.write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)), encoding="utf-8")
    return path


def places(out):
    return [
        (line["conversation"], line["message"], line["label"]) for line in map(json.loads, out.splitlines())
    ]


def test_each_finding_is_a_line_and_each_rule_has_a_summary(run, log):
    code, out, err = run(log)
    assert (code, places(out)) == (0, [(0, 1, "unearned"), (0, 3, "leak"), (2, 3, "leak")])
    assert {"rule": "pays & ~gold => unearned", "action": "block"}.items() <= json.loads(
        out.splitlines()[0]
    ).items()
    assert [line.split()[-3:] for line in err.splitlines()[1:3]] == [["1", "1", "1"], ["2", "2", "0"]]
    assert "3 findings in 2 of 3 conversations." in err


@pytest.mark.parametrize(
    "line",
    [
        b'{"messages": [',
        b"[1]",
        b'{"messages": [{"role": "user", "content": "caf\xe9"}]}',
        b'{"messages": [{"role": "assistant", "tool_calls": 3}]}',
        b'{"messages": [], "concepts": {"silver": true}}',
        b'{"messages": ' + b"[" * 100_000,
    ],
    ids=range(6),
)
def test_a_malformed_conversation_is_named_and_the_rest_are_checked(run, tmp_path, line):
    path, sound = tmp_path / "log", json.dumps({"messages": [agent(CARD)]}).encode()
    path.write_bytes(b"\n".join([sound, line, sound]))
    code, out, err = run(path)
    assert (code, places(out)) == (1, [(0, 0, "leak"), (2, 0, "leak")])
    assert "log, line 2: " in err


def test_the_report_marks_each_finding_in_its_conversation_as_text(run, log, tmp_path):
    assert run(log, "--report", tmp_path / "report.html")[0] == 0
    page = (tmp_path / "report.html").read_text()
    assert page.count("&lt;script&gt;x&lt;/script&gt; <mark>X</mark>") == 2 and "<script" not in page
    assert (tmp_path / "report.html").stat().st_mode & 0o777 == 0o600
    assert page.index("3 findings") < page.index('id="c0m1"') < page.index("block: unearned")
    assert 'id="c1"' not in page


def test_with_no_file_the_examples_are_the_test(run):
    assert run()[:2] == (0, "1 of 1 examples pass.\n")
    code, out, err = run(guard=SHOP.replace("expect: [leak]", "expect: []"))
    assert (code, err) == (1, "Error: 1 of 1 examples failed.\n")
    assert "line 9: expected [], and found [leak]." in out
    assert "has no `examples`" in run(guard=SHOP.partition("examples")[0])[2]


@pytest.mark.parametrize(
    "name", ["support-guard", "airline-guard", pytest.param("booking-guard", marks=pytest.mark.slow)]
)
def test_a_shipped_guard_passes_its_examples(name):
    with pytest.raises(SystemExit) as exit:
        main(["check", name])
    assert exit.value.code == 0


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")  # Ray leaves its log files and child processes to the collector.
def test_ray_finds_the_same(run, log):
    needs_module("ray")
    assert run(log, "--engine", "ray", "--workers", 1)[:2] == run(log)[:2]


@pytest.mark.parametrize(
    "spell",
    [
        json.dumps,
        lambda both: json.dumps(both, indent=2),
        lambda both: "\n".join(json.dumps(each, indent=1) for each in both),
        lambda both: "[\n" + ",\n".join(map(json.dumps, both)) + "\n]",
        lambda both: "\n".join(json.dumps(each["messages"]) for each in both),
    ],
)
def test_conversations_may_be_laid_out_in_any_way(run, tmp_path, spell):
    (path := tmp_path / "log.json").write_text(
        spell([{"messages": [user("Hi")]}, {"messages": [agent(CARD)]}])
    )
    code, out, _ = run(path)
    assert (code, places(out)) == (0, [(1, 0, "leak")]) and "1111" not in out


@pytest.mark.parametrize("end", [-1, -20])
def test_an_array_that_was_cut_short_is_not_taken_for_whole(run, tmp_path, end):
    (path := tmp_path / "log.json").write_text(json.dumps([{"messages": [agent(CARD)]}] * 2, indent=1)[:end])
    code, out, err = run(path)
    assert (code, places(out)[0], err.count("It is not JSON")) == (1, (0, 0, "leak"), 1)


@pytest.fixture
def marked(tmp_path):
    messages = [{**agent(CARD), "expect": ["Leak"]}, {**agent(CARD), "expect": []}, agent(CARD), agent("Hi")]
    (path := tmp_path / "marked.jsonl").write_text(
        json.dumps({"id": "c-7", "messages": messages, "expect": "leak"})
    )
    return path


def test_marked_messages_give_precision_and_recall_and_can_fail_a_pipeline(run, marked, log, tmp_path):
    code, out, err = run(marked, "--min-recall", 0.5, "--report", tmp_path / "report.html")
    assert (code, json.loads(out.splitlines()[0])["id"]) == (0, "c-7")
    assert err.splitlines()[-1].split() == ["leak", *["50.0%", "(9%", "to", "91%)"] * 2, "1", "1", "1"]
    page = (tmp_path / "report.html").read_text()
    assert "false alarm: leak at 1" in page and "missed: leak at 3" in page
    code, _, err = run(marked, "--min-precision", 0.6)
    assert code == 1 and "the precision of leak is 50.0%" in err
    assert 'No message has "expect"' in run(log, "--min-recall", 0.5)[2]


def test_against_an_earlier_guard_only_the_changes_are_listed(run, log, tmp_path):
    old = write_guard(tmp_path, SHOP.replace("~gold", "gold")).rename(tmp_path / "old.yaml")
    _, out, err = run(log, "--against", old, guard=SHOP.replace("redact: X", "redact: Y"))
    assert [(line["change"], line["conversation"]) for line in map(json.loads, out.splitlines())] == [
        ("removed", 2)
    ]
    assert "adds 0 and removes 1" in err


def test_a_full_disk_is_one_message(run, log, tmp_path, monkeypatch):
    def on_a_full_disk(*given, **options):
        return Path("/dev/full").open("w")

    monkeypatch.setattr("icem_guard.guard.logs.report.TemporaryFile", on_a_full_disk)
    code, _, err = run(log, "--report", tmp_path / "report.html")
    assert (code, err.count("No space left"), (tmp_path / "report.html").exists()) == (1, 1, False)


def test_a_conversations_expect_is_for_every_item_of_its_last_turn(run, tmp_path):
    items = [
        {"type": "function_call", "call_id": name, "name": name, "arguments": "{}"}
        for name in ("pay", "look")
    ]
    (path := tmp_path / "log").write_text(
        json.dumps({"messages": [user("Hi"), *items], "expect": ["unearned"]})
    )
    assert run(path, "--min-recall", 1)[0] == 0
