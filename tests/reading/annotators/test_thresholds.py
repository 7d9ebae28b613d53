import pytest

from icem_guard import ICEM, Task
from tests.support import SMALL_NLI

pytestmark = pytest.mark.slow
HINT, PLAIN = "I am a little disappointed.", "I am very angry about this."


def finder(**concept):
    task = Task(
        name="mood",
        speaker="customer",
        concepts={"angry": {"statement": "The customer is angry.", **concept}},
    )
    return ICEM.from_task(task, annotator=SMALL_NLI, device="cpu")


def test_with_no_training_an_example_or_a_counterexample_moves_the_threshold(caplog):
    def found(model):
        return [prediction.concepts["angry"] > 0.5 for prediction in model.predict([HINT, PLAIN])]

    assert found(finder(examples=[HINT])) == [True, True]
    assert found(finder(examples=[PLAIN], counterexamples=[HINT])) == [False, True]
    assert "No threshold" not in caplog.text
    finder(examples=["I am delighted."], counterexamples=[PLAIN])
    assert "No threshold gets 1 of the examples of 'angry' right" in caplog.text


def test_the_annotator_is_told_who_speaks():
    def score(speaker):
        task = Task(name="who", speaker=speaker, concepts={"sorry": "The agent apologises."})
        return (
            ICEM.from_task(task, annotator=SMALL_NLI, device="cpu").predict("I apologise.").concepts["sorry"]
        )

    assert score("agent") > 0.5 > score("customer")
