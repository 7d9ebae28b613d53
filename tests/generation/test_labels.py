import pytest
from hypothesis import given
from hypothesis import strategies as st

from icem_guard import Task
from icem_guard.generation.inferences import inferences
from icem_guard.generation.labels import conclusion_of

TASK = Task(
    name="t",
    input="post",
    labels=("positive", "negative", "depressed", "not_depressed"),
    concepts={"a": "It rains."},
)


@pytest.mark.parametrize(
    ("text", "label", "denied"),
    [
        ("Negative.", "negative", set()),
        ("A positive review, I think.", "positive", set()),
        ('The label is "negative" because the waiter was rude.', "negative", set()),
        ("The review is not positive.", None, {"positive"}),
        ("It isn't a very positive post.", None, {"positive"}),
        ("It is negative rather than positive.", "negative", {"positive"}),
        ("The food was not good, so it is negative.", "negative", set()),
        ("The food was not good so negative.", "negative", set()),
        ("The writer is positive about the food, but the service was slow.", None, set()),
        ("The service was positive, and they left a negative remark.", None, set()),
        ("That would suggest positive, but the rule gives the label negative.", "negative", set()),
        ("So the post is not depressed.", "not_depressed", set()),
    ],
)
def test_a_label_word_counts_only_as_a_conclusion(text, label, denied):
    assert conclusion_of(text, TASK) == (label, denied)


@given(st.text(max_size=40), st.sampled_from(TASK.labels))
def test_the_last_conclusion_stands_whatever_came_before(text, label):
    assert conclusion_of(f"{text}. The rule gives the label {label}.", TASK).label == label


@pytest.mark.parametrize(
    ("explanation", "circular"),
    [
        ("The writer points out that the food was good, so the food was good.", [True]),
        ("The food was good because the writer mentions good food.", [True]),
        ("Because the review says that the food was good, the food was good.", [True]),
        ("The remark that the soup was cold shows that the food was bad.", [False]),
        ("The writer says outright that the food was so good.", []),
        ("The review shows that the food was good.", []),
    ],
)
def test_a_tautology_is_found_in_any_form(explanation, circular):
    assert [step.is_circular for step in inferences(explanation)] == circular
