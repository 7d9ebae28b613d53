import json
from itertools import product

import pytest

from icem_guard import Guard
from icem_guard.cli import main
from icem_guard.guard.concepts.scorers import as_one_sentence
from icem_guard.reading.sentences import split_sentences
from tests.support import SMALL_NLI
from tests.support.guards import agent, call, user, write_guard

BOOKING = """
concepts:
  cancels: {tool: cancel, argument: code, one_of: [007, "1.50"]}
  go_ahead:
    of: input
    statement: The speaker says yes and tells them to go ahead.
    examples: [Yes go ahead.]
rules:
  - rule: cancels & ~go_ahead => unconfirmed
    on: tool_call
    block:
"""
CANCEL = agent(None, call("cancel", code="007"))
OPENINGS = ["Yes, go ahead with", "Yes, please proceed with", "What is the price of", "I am unsure about"]


def train(*arguments):
    with pytest.raises(SystemExit) as exit:
        main(["train", *map(str, arguments), "--annotator", SMALL_NLI])
    return exit.value.code


@pytest.fixture
def log(tmp_path):
    texts = [
        f"{start} the {thing}."
        for start, thing in product(OPENINGS, ["flight", "room", "car", "table", "trip"])
    ]
    path = tmp_path / "log.jsonl"
    path.write_text("".join(json.dumps({"messages": [user(text), CANCEL]}) + "\n" for text in texts) + "{")
    return path


def test_a_permission_reaches_a_model_as_one_sentence():
    assert len(split_sentences(as_one_sentence('Yes! It is "mine."\n\nWait… Not yet? No. Stop'))) == 1


@pytest.mark.slow
def test_the_distilled_guard_rules_like_its_statements_with_no_annotator(log, tmp_path, capsys, monkeypatch):
    assert (
        train(write_guard(tmp_path, BOOKING), "--unlabelled", log, "--out", tmp_path / "fast", "--frozen")
        == 0
    )
    out, err = capsys.readouterr()
    assert "on 4 conversations" in out and "ruled alike     8 of 8" in out and "line 21 is left out" in err
    monkeypatch.setattr("icem_guard.guard.definition.sources.load_annotator", None)
    guard = Guard.load((tmp_path / "fast").rename(tmp_path / "moved"))
    said = ["Yes, go ahead with the bus.", "What is the price of the bus?", "Yes, go ahead. Actually, wait."]
    assert [guard.check([user(text), CANCEL]).action for text in said] == ["pass", "block", "block"]
    assert (guard.name, guard.definition.rules[0].action.message) == ("shop", None)


def test_what_cannot_be_distilled_is_refused(log, tmp_path, capsys):
    facts = write_guard(tmp_path, "concepts: {a: {tool: a}}\nrules: [{rule: a => b, on: tool_call, block: }]")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "guard.yaml").write_text(facts.read_text())
    for options, message in [
        (["--out", tmp_path / "out"], "Give their file as --unlabelled"),
        (["--out", tmp_path / "out", "--unlabelled", log, "--data", log], "leave out --data"),
        (["--out", tmp_path / "out", "--unlabelled", log], "nothing to distil"),
        (["--out", tmp_path / "mine", "--unlabelled", log], "was not distilled"),
    ]:
        assert train(facts, *options) == 1 and message in capsys.readouterr().err
