import json
import subprocess
import sys

import numpy as np
import pytest

from icem_guard import ICEMError
from icem_guard.evaluation import Evaluation, compare_models, evaluate
from icem_guard.evaluation.summary import summary
from icem_guard.model import ICEM
from icem_guard.tables.labelled import Examples
from tests.support import SAMPLES, ticket_rows
from tests.support.lists import with_list

OPPOSITE = {"pin": ["good_food => negative", "~good_food => positive"]}


@pytest.fixture(scope="module")
def found(by_food, reviews):
    return evaluate(by_food, reviews)


@pytest.fixture(scope="module")
def saved_tickets():
    return ICEM.load(SAMPLES / "model-v1", device="cpu")


def test_scores_agree_with_predicting_each_text(restaurant, reviews):
    given = [restaurant.predict(row["text"]).label for row in reviews]
    right = [label == row["label"] for label, row in zip(given, reviews, strict=True)]
    assert evaluate(restaurant, reviews).accuracy == sum(right) / len(right)


def test_errors_are_put_down_to_the_concepts_or_the_rules(found):
    assert found.accuracy == 4 / 6
    assert {error.index: error.cause for error in found.confident_errors} == {4: "rules", 5: "concepts"}
    assert found.error_causes == {"concepts": 1, "rules": 1, "off_topic": 0, "unknown": 0}
    assert [found.corrections[0].accuracy, found.corrections[-1].accuracy] == [4 / 6, 5 / 6]


def test_only_the_concept_that_decides_has_a_causal_effect(found):
    assert found.cace["good_food"] == {"negative": -1, "positive": 1}
    assert found.cace["bad_service"] == {"negative": 0, "positive": 0}
    assert found.cace_score == {}


def test_the_effect_on_a_heads_score_is_the_change_in_its_probability():
    model, rows = ICEM.load(SAMPLES / "linear-v1", device="cpu"), ticket_rows()[::7]
    network = model.decider.parts.manifest.network

    def urgency(outage):
        made = model.predict([row["ticket"] for row in rows], concepts={"outage": outage})
        sure = np.array([each.confidence for each in made])
        chances = 1 / (1 + ((1 - sure) / sure * np.exp(network.confidence[3])) ** (1 / network.confidence[0]))
        return np.where([each.label == "urgent" for each in made], chances, 1 - chances).mean()

    found, expected = evaluate(model, rows), urgency(True) - urgency(False)
    assert expected > 0.1
    assert found.cace_score["outage"] == pytest.approx({"urgent": expected, "routine": -expected}, abs=0.01)
    assert f"(score {found.cace_score['outage']['urgent']:+.2f})" in summary(found)


def test_the_json_reads_back(found):
    assert Evaluation.model_validate_json(found.model_dump_json()) == found


def test_without_concept_columns_no_cause_is_claimed(by_food, reviews):
    found = evaluate(by_food, [{"text": row["text"], "label": row["label"]} for row in reviews])
    assert (found.concept_accuracy, found.corrections) == (None, [])
    assert found.error_causes["unknown"] == 2


def test_an_off_topic_text_is_an_error_of_its_own_kind(restaurant):
    text = "Restart the database server after you change the port in the configuration file."
    found = evaluate(restaurant, [{"text": text, "label": "positive"}])
    assert (found.accuracy, found.undecided, found.decided_accuracy) == (0, 1, None)
    assert found.error_causes["off_topic"] == 1


def test_a_right_refusal_is_no_error_where_the_task_has_a_label_for_it(restaurant, reviews):
    router = with_list(restaurant, ["good_food => praise"], labels=("praise", "other"), none_of_these="other")
    texts = [reviews[0]["text"], reviews[3]["text"], "Restart the database server after you change the port."]
    rows = [{"text": text, "label": "other" if place else "praise"} for place, text in enumerate(texts)]
    found = evaluate(router, rows)
    assert (found.accuracy, found.undecided, found.labels["other"].recall) == (1, 0, 1)


def test_texts_with_the_same_concepts_and_different_labels_are_shown(by_food, reviews):
    rows = [reviews[1], reviews[1], reviews[1] | {"label": "negative"}, reviews[3]]
    found = evaluate(by_food, rows)
    [gap] = found.gaps
    assert ("good_food" in gap.concepts, gap.rows) == (True, {"positive": 2, "negative": 1})
    shown = f"negative: {reviews[1]['text']}"
    assert shown in summary(found.model_copy(update={"black_box_accuracy": 1.0}))
    assert shown not in summary(found.model_copy(update={"black_box_accuracy": found.accuracy}))


def test_the_curves_foretell_what_a_policy_does(restaurant, reviews):
    found = evaluate(restaurant, reviews)
    for point in found.confidence_curve[2::3]:
        strict = evaluate(restaurant.with_policy({"min_confidence": point.min_confidence}), reviews)
        assert (1 - strict.undecided, strict.decided_accuracy) == (
            pytest.approx(point.decided),
            point.accuracy,
        )
        assert strict.confidence_curve == found.confidence_curve
    assert strict.error_causes["unsure"] == round((strict.undecided - found.undecided) * len(reviews)) > 0
    point = found.concepts["bad_service"].curve[0]
    moved = evaluate(restaurant.with_policy({"thresholds": {"bad_service": point.threshold}}), reviews)
    assert dict(point).items() <= dict(moved.concepts["bad_service"]).items()


def test_a_model_with_no_labels_is_scored_on_its_concepts(restaurant, reviews, tmp_path):
    finder = with_list(restaurant, [], labels=())
    truth = np.array([[row[name] for name in finder.task.concepts] for row in reviews], dtype=float)
    rows = Examples([row["text"] for row in reviews], [None] * len(reviews), truth)
    found = evaluate(finder, rows, report=tmp_path / "report.html")
    assert (found.accuracy, found.labels, found.concepts["good_food"].recall) == (None, {}, 0.75)
    assert found.concept_micro_f1 == evaluate(restaurant, reviews).concept_micro_f1
    for shown in (summary(found), (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "Concept micro F1" in shown
        assert "Majority baseline" not in shown


def test_texts_that_were_trained_on_bring_a_warning(saved_tickets, caplog):
    rows = [{"text": text, "label": "urgent"} for text in ("THE SERVER  IS DOWN.", "The lift is stuck.")]
    assert evaluate(saved_tickets, rows).trained_on == 1
    assert "1 of these 2 texts" in caplog.text


def test_comparing_lists_what_is_mended_and_what_regresses(by_food, reviews):
    texts, labels = ([row[key] for row in reviews] for key in ("text", "label"))
    other = by_food.with_policy({"pin": ["good_food => negative", "~good_food => negative"]})
    changes = compare_models(by_food, other, texts, labels)
    assert [change.index for change in changes.mended] == [4]
    assert [change.index for change in changes.regressed] == [0, 1]
    assert (changes.still_wrong, changes.accuracy_before, changes.accuracy_after) == (1, 4 / 6, 3 / 6)
    assert evaluate(by_food, reviews, against=other).changes == changes


def test_comparing_scores_only_the_labelled_rows_however_their_labels_are_spelled(by_food, reviews):
    texts = [row["text"] for row in reviews[:2]]
    label = by_food.predict(texts[0]).label
    changes = compare_models(by_food, by_food, texts, [f" {label.upper()}", None])
    assert (changes.accuracy_before, changes.accuracy_after, changes.still_wrong) == (1, 1, 0)


def test_comparing_without_labels_claims_no_accuracy(by_food, reviews):
    changes = compare_models(by_food, by_food.with_policy(OPPOSITE), [reviews[0]["text"]])
    assert (len(changes.changed), changes.accuracy_after, changes.mended, changes.regressed) == (
        1,
        None,
        [],
        [],
    )


def test_what_cannot_be_compared_is_refused(by_food, reviews, saved_tickets):
    with pytest.raises(ICEMError, match="labels differ"):
        evaluate(by_food, reviews, against=saved_tickets)
    with pytest.raises(ICEMError, match="1 texts but 2 labels"):
        compare_models(by_food, by_food, ["Fine."], ["positive", "negative"])
    with pytest.raises(ICEMError, match=r"ICEM\.load"):
        evaluate("restaurant", reviews)


def test_importing_evaluation_loads_nothing_heavy():
    code = "import sys, icem_guard.evaluation; print({'torch', 'sklearn', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_version_1_json_reads_back_whole():
    saved = (SAMPLES / "evaluation-v1.json").read_bytes()
    assert Evaluation.model_validate_json(saved).model_dump(mode="json", exclude_unset=True) == json.loads(
        saved
    )
