import json

import pytest

from icem_guard import ICEM, ICEMError, Task
from icem_guard.cli.propose import propose
from icem_guard.cli.rules import rules
from icem_guard.tables.writing import write_table
from tests.support import SMALL_NLI
from tests.support.chat_server import scripted_chat


@pytest.mark.slow
def test_rules_prints_a_list_in_order_with_what_each_decides(tickets, tmp_path, capsys):
    model = tickets.with_policy({"min_confidence": 0.7, "thresholds": {"outage": 0.3}})
    model.save(tmp_path / "model")
    rules(str(tmp_path / "model"))
    printed = capsys.readouterr().out
    rows = [line.split() for line in printed.splitlines() if " learned " in line]
    assert [(row[0], row[1], " ".join(row[6:])) for row in rows] == [
        (str(place), "-" if entry.decisions is None else str(entry.decisions), str(entry.rule))
        for place, entry in enumerate(model.rules(), 1)
    ]
    assert "under 0.7: no decision" in printed
    assert "outage is true above 0.3" in printed


@pytest.mark.slow
def test_propose_adds_to_a_models_task_where_its_concepts_cannot_tell_texts_apart(tmp_path):
    rows = [{"text": "The pasta was superb.", "label": label} for label in ("positive", "negative")]
    write_table(tmp_path / "alike.csv", ["text", "label"], rows)
    write_table(tmp_path / "apart.csv", ["text", "label"], rows[:1])
    reply = json.dumps({"concepts": [{"name": "sarcasm", "statement": "The diner is being sarcastic."}]})
    with scripted_chat(lambda prompt: reply) as chat:
        options = {"start": "restaurant", "llm": chat, "annotator": SMALL_NLI, "device": "cpu"}
        propose(data=tmp_path / "alike.csv", out=tmp_path / "task.yaml", **options)
        with pytest.raises(ICEMError, match="none is missing"):
            propose(data=tmp_path / "apart.csv", **options)
    assert list(Task.load(tmp_path / "task.yaml").concepts) == [
        *ICEM.load("restaurant").task.concepts,
        "sarcasm",
    ]


@pytest.mark.parametrize("options", [{}, {"description": "Sort."}, {"start": "restaurant"}])
def test_propose_says_which_options_go_together(options):
    with pytest.raises(ICEMError, match="--from"):
        propose(**options)
