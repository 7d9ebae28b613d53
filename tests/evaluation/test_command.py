import json

import pytest
from typer import Typer
from typer.testing import CliRunner

from icem_guard import ICEMError
from icem_guard.cli.evaluate import evaluate


@pytest.fixture
def run(by_food, reviews, tmp_path):
    app, data, policy = Typer(), tmp_path / "data.jsonl", tmp_path / "policy.yaml"
    app.command()(evaluate)
    data.write_text("\n".join(map(json.dumps, reviews)))
    policy.write_text(by_food.policy.to_yaml())
    fixed = ["restaurant", "--data", str(data), "--policy", str(policy), "--device", "cpu"]
    return lambda *flags: CliRunner().invoke(app, [*fixed, *map(str, flags)], catch_exceptions=False)


def test_json_is_one_object_of_fractions_even_when_a_minimum_is_missed(run):
    result = run("--json", "--min-accuracy", "0.6", "--min-recall", "Negative=0.9")
    assert json.loads(result.stdout)["accuracy"] == 4 / 6
    assert result.exit_code == 3
    assert "Recall of 'negative' is 0.6667" in result.stderr
    assert "Accuracy is" not in result.stderr


def test_accuracy_sets_the_exit_status(run):
    assert [run("--min-accuracy", least).exit_code for least in (4 / 6, 0.7)] == [0, 3]


def test_against_a_policy_lists_the_changed_decisions(run, tmp_path):
    (tmp_path / "other.yaml").write_text('pin: ["good_food => negative", "~good_food => negative"]')
    printed = run("--against", tmp_path / "other.yaml").stdout
    assert "changes 3 of 6 decisions: 1 mended, 2 regressed" in printed
    assert "text 5: positive -> negative (true: negative)" in printed


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--min-accuracy", "85"], "fraction from 0 to 1"),
        (["--min-accuracy", "nan"], "fraction from 0 to 1"),
        (["--min-recall", "0.9"], "LABEL=X"),
        (["--min-recall", "negativ=0.9"], "Did you mean 'negative'"),
    ],
)
def test_a_minimum_that_makes_no_sense_is_refused(run, flags, cause):
    with pytest.raises(ICEMError, match=cause):
        run(*flags)


def test_recall_of_a_label_that_the_data_lacks_is_refused_not_passed(run, reviews, tmp_path):
    (tmp_path / "data.jsonl").write_text(json.dumps(reviews[0]))
    with pytest.raises(ICEMError, match="no row labelled 'negative'"):
        run("--min-recall", "negative=0")
