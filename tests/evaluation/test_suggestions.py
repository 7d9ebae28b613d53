from icem_guard import Prediction
from icem_guard.evaluation.suggestions import worth_labelling


def chosen(rows, count):
    predictions = [
        Prediction(label=None, confidence=0, concepts={"common": common, "rare": rare}, fingerprint="")
        for _, common, rare in rows
    ]
    return [rows[at][0] for at in worth_labelling([text for text, *_ in rows], predictions, count)]


def test_doubt_about_a_rare_concept_comes_first_and_a_near_copy_waits():
    sure = [(f"plain {number}", 1.0, 0.0) for number in range(20)]
    rows = [
        *sure,
        ("where is my card", 0.5, 0.0),
        ("open an account", 1.0, 0.5),
        ("open an account!", 1.0, 0.6),
    ]
    assert chosen(rows, 2) == ["open an account", "where is my card"]


def test_a_repeated_text_is_offered_once():
    assert len(chosen([("same", 0.5, 0.5), ("Same ", 0.5, 0.5), ("other", 0.5, 0.5)], 10)) == 2
