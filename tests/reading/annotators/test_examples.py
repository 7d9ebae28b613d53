import numpy as np
import pytest

from icem_guard.reading.annotators.examples import Correction, load_comparer

STATEMENT = "The customer wants to close their account."
# With the log-odds of an annotator that takes any cancelling for closing, and misses a hint.
FALSE_ALARMS = {"Please cancel my dentist appointment.": 4.0, "Cancel the pizza that I ordered.": 5.0}
MISSES = {"I'm moving to another bank for good.": -3.0}
LIKE_THEM = {"Please cancel my doctor's appointment.": 3.0, "I am switching to a different bank.": -2.0}
THE_REST = {"Close my account today.": 4.0, "Shut my savings account down.": 2.5, "What's my balance?": -6.0}


@pytest.fixture(scope="module")
def taught():
    encoder = load_comparer("cpu")

    def teach(examples, counterexamples):
        given = [*examples.items(), *counterexamples.items()]
        texts, logits = zip(*given, strict=True)
        correct = Correction(
            encoder, STATEMENT, texts, np.array(logits), np.arange(len(given)) < len(examples)
        )
        return lambda scored: correct(list(scored), np.array(list(scored.values())))

    return teach


def test_examples_mend_themselves_and_their_like_and_leave_the_rest(taught):
    corrected = taught(MISSES, FALSE_ALARMS)
    assert list(corrected(MISSES | FALSE_ALARMS) > 0) == [True, False, False]
    assert list(corrected(LIKE_THEM) > 0) == [False, True]
    assert list(corrected(THE_REST) > 0) == [True, True, False]


def test_counterexamples_alone_do_not_silence_a_statement(taught):
    corrected = taught({}, FALSE_ALARMS)
    assert list(corrected(FALSE_ALARMS | THE_REST) > 0) == [False, False, True, True, False]


def test_an_example_that_is_plainly_right_changes_nothing(taught):
    assert list(taught({"I want to close my account.": 6.0}, {})(THE_REST)) == list(THE_REST.values())


def test_examples_that_contradict_each_other_leave_the_rest(taught):
    assert list(taught(MISSES, MISSES)(THE_REST) > 0) == [True, True, False]
