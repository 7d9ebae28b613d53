import pickle

import pytest

from icem_guard import ICEM, ICEMError
from tests.support import MIXED_REVIEW, SMALL_NLI

ALLERGY = {"concepts": {"allergy": "Someone had an allergic reaction."}, "pin": ["allergy => negative"]}
REACTION = "I had an allergic reaction to the peanuts"
REVIEW = f"The pasta was superb. {REACTION}."


@pytest.fixture(scope="module")
def careful(restaurant):
    return restaurant.with_policy(ALLERGY, annotator=SMALL_NLI)


def test_a_threshold_moves_the_line_for_rules_and_evidence_alike(restaurant):
    own = restaurant.predict(MIXED_REVIEW, evidence=True)
    faint = max((name for name in own.concepts if own.concepts[name] <= 0.5), key=own.concepts.get)
    thresholds = {faint: own.concepts[faint] / 2, "good_food": own.concepts["good_food"]}
    model = restaurant.with_policy({"thresholds": thresholds, "pin": f"{faint} & ~good_food => positive"})
    made = model.predict(MIXED_REVIEW, evidence=True)
    assert made.source == "pinned"
    assert made.rule.holds(made.concepts)
    assert made.evidence.keys() == own.evidence.keys() - {"good_food"} | {faint}
    assert made.concepts["bad_service"] == own.concepts["bad_service"]
    assert model.predict(MIXED_REVIEW, concepts=made.concepts).concepts == made.concepts


@pytest.mark.slow
def test_an_added_concept_works_in_pins_evidence_and_interventions(restaurant, careful):
    made = careful.predict(REVIEW, evidence=True)
    assert (made.label, str(made.rule)) == ("negative", "allergy => negative")
    assert REVIEW[slice(*made.evidence["allergy"])] == REACTION
    assert careful.predict(REVIEW, concepts={"allergy": False}).label == restaurant.predict(REVIEW).label
    assert careful.predict("The pasta was superb.").label == "positive"
    assert careful.rules()[0].words == "If someone had an allergic reaction, the label is negative."
    assert careful.with_policy(None).predict(REVIEW) == restaurant.predict(REVIEW)


@pytest.mark.slow
def test_an_added_concept_is_saved_pickled_and_exported(careful, tmp_path, caplog):
    careful.save(tmp_path / "model")
    for copy in (ICEM.load(tmp_path / "model", annotator=SMALL_NLI), pickle.loads(pickle.dumps(careful))):
        assert copy.predict(REVIEW) == careful.predict(REVIEW)
    careful.export(tmp_path / "export")
    assert "adds allergy, so the export still loads an annotator" in caplog.text
    assert ICEM.load(tmp_path / "export", annotator=SMALL_NLI).predict(REVIEW) == careful.predict(REVIEW)


@pytest.mark.slow
def test_an_added_concept_is_read_through_markup_and_its_examples_set_its_line(careful):
    email = f"<p>The pasta was superb.</p><p><b>{REACTION}</b>&#46;</p>"
    assert email[slice(*careful.predict(email, evidence=True).evidence["allergy"])] == REACTION
    concept = {"statement": "The diner had an allergic reaction."}
    scores = [
        careful.with_policy({"concepts": {"allergy": fields}}).predict(REVIEW).concepts["allergy"]
        for fields in (concept, concept | {"examples": [f"{REACTION}."]})
    ]
    assert scores[0] < 0.5 < scores[1]


def test_a_name_that_is_taken_is_refused_even_with_the_same_words(restaurant):
    with pytest.raises(ICEMError, match="already has 'good_food'"):
        restaurant.with_policy({"concepts": {"good_food": restaurant.task.concepts["good_food"]}})
