import csv
import json
import logging

import numpy as np
import pytest

from icem_guard import ICEM, ICEMError, Task
from icem_guard.cli import main
from icem_guard.reading.annotators import load_annotator
from icem_guard.reading.annotators.entailment import EntailmentModel
from icem_guard.tables.labelled import Examples, read_examples
from icem_guard.tables.writing import write_table
from icem_guard.training.settings import Settings
from icem_guard.training.teaching.teacher import Teacher
from tests.support import SMALL_NLI, TICKETS, ticket_rows
from tests.support.chat_server import scripted_chat

pytestmark = pytest.mark.slow
ROWS = ticket_rows()
TEXTS = [row["ticket"] for row in ROWS]
FINDING = Task(
    name="tickets", input="ticket", concepts={name: each.statement for name, each in TICKETS.concepts.items()}
)
QUICK = {"tune": False, "epochs": 25, "device": "cpu"}


@pytest.fixture(scope="module")
def annotator():
    return load_annotator(SMALL_NLI, "cpu")


@pytest.fixture(scope="module")
def finder():
    return ICEM.train(FINDING, unlabelled=TEXTS[::2], annotator=SMALL_NLI, **QUICK)


def taught(task, examples, annotator):
    return Teacher(task, examples, annotator, Settings(), "cpu", lambda *_: None).teach().concepts


def test_statements_alone_teach_a_fast_model_that_finds_several_concepts(finder, tmp_path):
    finder.export(tmp_path / "model")
    text = "Our server is down. We have a workaround."
    prediction = ICEM.load(tmp_path / "model").predict(text, evidence=True)
    assert prediction.label is None
    assert {name: text[start:end] for name, (start, end) in prediction.evidence.items()} == {
        "outage": "Our server is down",
        "workaround": "We have a workaround",
    }


def test_a_model_with_no_labels_learns_a_correction(finder):
    text = "Please add the second floor to the list."
    assert finder.predict(text).concepts["outage"] < 0.5
    mended = finder.learn([{"ticket": text, "outage": 1}])
    assert [
        each.concepts["outage"] > 0.5 for each in mended.predict([text, "I would like a new mouse."])
    ] == [True, False]


def test_suggested_rows_are_read_back_only_where_checked(finder, tmp_path, caplog):
    finder.save(tmp_path / "model")
    write_table(
        tmp_path / "pool.csv",
        ["id", "ticket"],
        [{"id": at, "ticket": text} for at, text in enumerate(TEXTS * 2)],
    )
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "suggest",
                str(tmp_path / "model"),
                str(tmp_path / "pool.csv"),
                "--rows",
                "6",
                "--out",
                str(tmp_path / "next.csv"),
            ]
        )
    rows = list(csv.DictReader((tmp_path / "next.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert list(rows[0]) == ["id", "ticket", *FINDING.concepts, "checked"]
    assert len({row["ticket"] for row in rows}) == 6
    with pytest.raises(ICEMError, match="'checked' marks no row"):
        read_examples(tmp_path / "next.csv", FINDING)
    rows[1]["checked"], rows[2]["checked"], rows[4]["checked"] = "yes", "no", "x"
    assert read_examples(rows, FINDING).texts == [rows[1]["ticket"], rows[4]["ticket"]]
    assert "left 4 that are not checked" in caplog.text


def test_with_labels_and_no_labelled_rows_the_pins_decide(caplog):
    task = TICKETS.model_copy(
        update={
            "concepts": {
                **TICKETS.concepts,
                **Task(name="t", concepts={"fire": "The building is burning."}).concepts,
            }
        }
    )
    model = ICEM.train(task, unlabelled=TEXTS[::2], annotator=SMALL_NLI, **QUICK)
    assert "No row is a true example of fire" in caplog.text
    assert model.rules() == []
    assert model.with_policy({"pin": ["outage => urgent"]}).predict("The server is down.").label == "urgent"


def test_tuning_teaches_what_the_statement_does_not_say_and_a_persons_label_stays(
    annotator, caplog, empty_cache
):
    caplog.set_level(logging.INFO)
    task = Task(name="tickets", input="ticket", concepts={"outage": "Code red applies."})
    truth = np.array([row["outage"] for row in ROWS])
    given = np.where(np.arange(len(ROWS)) % 5 == 0, np.nan, truth)[:, None].astype(np.float32)
    given[1] = 1 - truth[1]
    scores = taught(task, Examples(TEXTS, [None] * len(TEXTS), given), annotator)
    assert "so it is kept" in caplog.text
    assert scores[1] == given[1]
    assert ((scores[::5, 0] > 0.5) == truth[::5]).mean() >= 0.9


def test_a_stray_empty_cell_is_filled_without_tuning(annotator, caplog):
    caplog.set_level(logging.INFO)
    given = np.array([[row[name] for name in FINDING.concepts] for row in ROWS], dtype=np.float32)
    given[-1, 0] = np.nan
    assert taught(FINDING, Examples(TEXTS, [None] * len(TEXTS), given), annotator)[-1, 0] > 0.5
    assert "tuning" not in caplog.text


def test_a_labelled_concept_that_the_annotator_cannot_read_does_not_mute_a_new_one(annotator):
    task = Task(name="tickets", concepts={"outage": "A server is down.", "flagged": "A server is broken."})
    given = np.column_stack([np.full(len(ROWS), np.nan), np.arange(len(ROWS)) % 20 == 1]).astype(np.float32)
    given[0, 1] = np.nan
    scores = taught(task, Examples(TEXTS, [None] * len(TEXTS), given), annotator)
    assert ((scores[:, 0] > 0.5) == [row["outage"] for row in ROWS]).mean() >= 0.9


def test_past_its_budget_the_teacher_asks_a_shortlist_and_a_second_run_asks_nothing(
    annotator, monkeypatch, empty_cache
):
    asked, judge = [], EntailmentModel.score
    monkeypatch.setattr("icem_guard.training.teaching.teacher._PAIRS_ON_A_CPU", 60)
    monkeypatch.setattr(
        EntailmentModel,
        "score",
        lambda self, questions: (
            asked.extend(s for _, some in questions for s in some) or judge(self, questions)
        ),
    )
    pool = Examples.unlabelled(TEXTS[::2], FINDING)
    first = taught(FINDING, pool, annotator)
    assert len(asked) == 60
    np.testing.assert_array_equal(taught(FINDING, pool, annotator), first)
    assert len(asked) == 60


def test_an_outage_is_an_error_and_loses_no_answer(empty_cache):
    asked, texts, broken = [], TEXTS[:6], True

    def answer(prompt):
        asked.append(prompt)
        return 401 if broken and len(asked) > 4 else json.dumps(dict.fromkeys(["s1", "s2", "s3"], "yes"))

    with scripted_chat(answer) as chat:
        with pytest.raises(ICEMError, match="401"):
            taught(FINDING, Examples.unlabelled(texts, FINDING), load_annotator(chat))
        broken, before = False, len(asked)
        assert (taught(FINDING, Examples.unlabelled(texts, FINDING), load_annotator(chat)) > 0.5).all()
    assert len(asked) - before == 2
