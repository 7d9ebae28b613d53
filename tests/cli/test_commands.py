import csv
import importlib
import json

import pytest

from icem_guard import ICEM, Task
from icem_guard.cli import main
from icem_guard.reading.annotators import load_annotator
from icem_guard.tables.writing import write_table
from tests.support import MIXED_REVIEW, SMALL_LLM, SMALL_NLI, TICKETS, needs_module, ticket_rows
from tests.support.chat_server import scripted_chat


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "reviews.csv").write_text(
        f'id;Review\n007;"{MIXED_REVIEW}"\n008;\n;\n009;=Bland, greasy noodles and a dirty table.\n'
    )
    (tmp_path / "tickets.yaml").write_text(TICKETS.to_yaml())
    write_table(tmp_path / "tickets.csv", list(ticket_rows()[0]), ticket_rows())

    def command(*arguments, status=0):
        with pytest.raises(SystemExit) as exit:
            main(list(arguments))
        printed = capsys.readouterr()
        assert exit.value.code == status, printed.err
        return printed

    return command


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_predict_prints_a_line_for_each_row_and_says_why_one_is_undecided(run):
    lines = [json.loads(line) for line in run("predict", "restaurant", "reviews.csv").out.splitlines()]
    assert [(line["input"]["id"], line["label"]) for line in lines] == [
        ("007", "positive"),
        ("008", None),
        ("009", "negative"),
    ]
    assert lines[1]["reason"] == "The text is empty."


def test_an_output_table_has_the_users_columns_first_and_no_formula(run, tmp_path):
    run("predict", "restaurant", "reviews.csv", "--out", "out.csv", "--evidence")
    rows = read_csv(tmp_path / "out.csv")
    assert list(rows[0])[:4] == ["id", "Review", "icem_label", "icem_rule"]
    assert float(rows[0]["icem_good_food"]) > 0.5
    assert rows[2]["Review"].startswith("'=Bland")
    assert (
        "destroy the input"
        in run("predict", "restaurant", "reviews.csv", "--out", "reviews.csv", status=1).err
    )
    assert (
        "already has a column" in run("predict", "restaurant", "out.csv", "--out", "again.csv", status=1).err
    )


@pytest.mark.slow
def test_a_killed_prediction_resumes_with_no_row_lost_or_repeated(run, tmp_path, monkeypatch):
    write_table(tmp_path / "many.csv", ["id", "text"], ({"id": row, "text": "Tasty."} for row in range(300)))
    (tmp_path / "policy.yaml").write_text("otherwise: negative")
    predict = importlib.import_module("icem_guard.cli.predict")
    decide = predict._decide

    def killed_on_the_last_chunk(model, evidence, texts):
        if len(texts) < 256:
            raise KeyboardInterrupt
        return decide(model, evidence, texts)

    command = ["predict", "restaurant", "many.csv", "--out", "out.csv"]
    with monkeypatch.context() as patch:
        patch.setattr(predict, "_decide", killed_on_the_last_chunk)
        run(*command, status=130)
    assert "model or policy changed" in run(*command, "--resume", "--policy", "policy.yaml", status=1).err
    assert "after 256 rows" in run(*command, "--resume").err
    assert [row["id"] for row in read_csv(tmp_path / "out.csv")] == [str(row) for row in range(300)]


def test_rules_prints_the_book_and_what_a_policy_changes(run, tmp_path, restaurant):
    (tmp_path / "policy.yaml").write_text("pin: [bad_service => negative]")
    write_table(tmp_path / "gold.csv", ["text", "label"], [{"text": MIXED_REVIEW, "label": "negative"}])
    printed = run("rules", "restaurant", "--policy", "policy.yaml", "--data", "gold.csv").out
    assert all(str(entry.rule) in printed and entry.words in printed for entry in restaurant.rules())
    assert "pinned   bad_service => negative" in printed
    assert "1 of 1 decisions change.\nAccuracy: 0.0% before, 100.0% after." in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", "restaurant", " "], "empty"),
        (["explain", "restaurant", "Nice.", "--rule", "good_fod => positive"], "Did you mean 'good_food'"),
        (["predict", "restaurant", "absent.csv"], "absent.csv"),
        (["predict", "restaurant", "reviews.csv", "--resume"], "needs --out"),
        (["suggest", "restaurant", "reviews.csv", "--out", "reviews.csv"], "destroy the input"),
        (["replay", "support-guard", "audit.jsonl", "--policy", "policy.yaml"], "--policy is for a model"),
        (["train", "tickets.yaml", "--data", "tickets.csv", "--out", "."], "not a saved model"),
        (["propose", "Sort tickets.", "--labels", "a,b", "--out", "tickets.yaml"], "already exists"),
    ],
)
def test_an_error_is_one_line_on_stderr(run, arguments, message):
    printed = run(*arguments, status=1)
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err


@pytest.mark.slow
def test_train_prints_scores_and_continuing_reports_what_was_mended(run, tmp_path):
    printed = run(
        "train", "tickets.yaml", "--data", "tickets.csv", "--out", "model", "--frozen", "--epochs", "25"
    )
    assert ["accuracy", "100.0%"] in [line.split()[:2] for line in printed.out.splitlines()]
    assert "Training" in printed.err
    (tmp_path / "fixes.csv").write_text("ticket,label,outage\nMy monitor shows error 503.,urgent,yes\n")
    printed = run(
        "train", "--from", "model", "--data", "fixes.csv", "--validation", "tickets.csv", "--out", "model"
    )
    assert "Mended: 1" in printed.out
    assert ICEM.load("model").predict("My monitor shows error 503.").label == "urgent"


@pytest.mark.slow
def test_annotate_reports_its_agreement_with_the_files_labels(run):
    printed = run(
        "annotate", "tickets.yaml", "tickets.csv", "--annotator", SMALL_NLI, "--calibrate", "tickets.csv"
    )
    lines = [json.loads(line) for line in printed.out.splitlines()]
    agreed = sum(
        (line["concepts"]["outage"] > 0.5) == (line["input"]["outage"] == "1") for line in lines
    ) / len(lines)
    assert agreed > 0.9
    assert f"outage                   accuracy {agreed:.1%}" in printed.err


def test_annotate_shows_a_text_as_training_does_and_calibrates_only_on_checked_rows(
    tmp_path, empty_cache, monkeypatch
):
    task, rows, prompts = tmp_path / "task.yaml", tmp_path / "rows.csv", []
    task.write_text("name: t\nspeaker: tenant\nconcepts: {leak: The tenant reports a leak.}")
    rows.write_text("text,leak,checked\nIt <b>drips</b>.,1,yes\nIt is dry.,1,\n")
    (tmp_path / "one.csv").write_text("text\nIt pours.\n")
    with scripted_chat(lambda prompt: prompts.append(prompt) or '{"s1": "yes"}') as chat:
        command = importlib.import_module("icem_guard.cli.annotate")
        monkeypatch.setattr(command, "load_annotator", lambda _, device: load_annotator(chat, device))
        command.annotate(str(task), tmp_path / "one.csv", calibrate=rows, device="cpu")
    asked = " ".join(prompts)
    assert "Tenant: It drips." in asked
    assert "Tenant: It pours." in asked
    assert "dry" not in asked


@pytest.mark.slow
def test_explain_shows_both_verdicts(run, small_llm):
    arguments = ["--rule", "bad_service => negative", "--llm", SMALL_LLM, "--control", "constrained"]
    own, edited = run("explain", "restaurant", MIXED_REVIEW, *arguments).out.split("Under your rule")
    assert "Label: positive" in own
    assert "Label: negative" in edited


@pytest.mark.slow
def test_propose_writes_a_task_that_loads_and_tries_it_on_the_data(run, small_llm):
    arguments = ["--llm", SMALL_LLM, "--annotator", SMALL_NLI, "--per-label", "2", "--max-annotate", "12"]
    arguments += ["--text-column", "ticket"]
    printed = run(
        "propose",
        "Sort IT tickets.",
        "--labels",
        "urgent, routine",
        "--data",
        "tickets.csv",
        "--out",
        "new.yaml",
        *arguments,
    )
    task = Task.load("new.yaml")
    assert task.labels == ("urgent", "routine")
    assert all(name in printed.err for name in task.concepts)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")  # Ray leaves its log files and child processes to the collector.
def test_ray_gives_the_local_results(run, tickets):
    needs_module("ray")
    import ray

    ray.init("local", num_cpus=2, include_dashboard=False, log_to_driver=False)
    try:
        for command in (
            ["predict", "restaurant", "tickets.csv", "--text-column", "ticket"],
            ["annotate", "tickets.yaml", "tickets.csv", "--annotator", SMALL_NLI],
        ):
            command += ["--device", "cpu"]  # Choosing one would import torch in every worker.
            assert run(*command, "--engine", "ray").out == run(*command).out != ""
        run(
            "train",
            "tickets.yaml",
            "--data",
            "tickets.csv",
            "--out",
            "model",
            "--frozen",
            "--epochs",
            "25",
            "--engine",
            "ray",
            "--device",
            "cpu",
        )
    finally:
        ray.shutdown()
    assert ICEM.load("model").fingerprint == tickets.fingerprint
