import json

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
    assert page.count(f"&lt;script&gt;x&lt;/script&gt; <mark>{CARD}</mark>") == 2 and "<script" not in page
    assert page.index("3 findings") < page.index('id="c0m1"') < page.index("block: unearned")
    assert 'id="c1"' not in page


def test_with_no_file_the_examples_are_the_test(run):
    assert run()[:2] == (0, "1 of 1 examples pass.\n")
    code, out, err = run(guard=SHOP.replace("expect: [leak]", "expect: []"))
    assert (code, err) == (1, "Error: 1 of 1 examples failed.\n")
    assert "line 9: expected [], and found [leak]." in out
    assert "has no `examples`" in run(guard=SHOP.partition("examples")[0])[2]


@pytest.mark.parametrize("name", ["support-guard", pytest.param("booking-guard", marks=pytest.mark.slow)])
def test_a_shipped_guard_passes_its_examples(name):
    with pytest.raises(SystemExit) as exit:
        main(["check", name])
    assert exit.value.code == 0


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")  # Ray leaves its log files and child processes to the collector.
def test_ray_finds_the_same(run, log):
    needs_module("ray")
    assert run(log, "--engine", "ray", "--workers", 1)[:2] == run(log)[:2]
