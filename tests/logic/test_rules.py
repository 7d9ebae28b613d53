import pytest
from hypothesis import given
from hypothesis import strategies as st

from icem_guard import ICEMError, Rule, Task
from icem_guard.logic.names import name_key

RESTAURANT = Task.load("restaurant")
names = st.text(min_size=1, max_size=12).filter(lambda name: name == name.strip()) | st.sampled_from(
    [
        "not",
        "and",
        "if",
        "then",
        "or",
        "terms and conditions",
        "a=>b",
        "Spam",
        "-1",
        "1",
        "not_bad",
        "not-bad",
    ]
)
rules = st.builds(
    lambda literals, label: Rule(literals=dict(literals), label=label),
    st.lists(
        st.tuples(names, st.booleans()), min_size=1, max_size=4, unique_by=lambda pair: name_key(pair[0])
    ),
    names,
)


@given(rules)
def test_a_rule_parses_back_from_its_spelling(rule):
    parsed = Rule.parse(str(rule))
    assert parsed == rule
    assert hash(parsed) == hash(rule)
    assert list(parsed.literals.values()) == list(rule.literals.values())


@given(st.text(alphabet='ab_ ~&=>"\\-!|(),.', max_size=25))
def test_any_typing_gives_a_rule_or_our_error(typed):
    try:
        rule = Rule.parse(typed)
    except ICEMError as error:
        assert "rule" in str(error)
    else:
        assert Rule.parse(str(rule)) == rule


@pytest.mark.parametrize("task", [None, RESTAURANT])
@pytest.mark.parametrize(
    "typed",
    [
        "good_food & ~bad_service => positive",
        "Good Food ∧ ¬Bad Service ⇒ Positive",
        "good_food and not bad_service -> positive",
        "IF good food AND NOT bad-service THEN POSITIVE.",
        "if good_food && !bad_service, then positive",
        " `good_food&~bad_service=>positive`\n",
    ],
)
def test_what_people_type_is_one_rule(typed, task):
    rule = Rule.parse(typed, task)
    assert (rule.literals, rule.label) == ({"good_food": True, "bad_service": False}, "positive")
    assert str(rule) == "good_food & ~bad_service => positive"


def test_a_tasks_names_come_before_keywords():
    task = Task(name="t", labels=["Not OK", "OK"], concepts={"terms and conditions": "x", "not paid": "y"})
    rule = Rule.parse("Terms and Conditions and not not paid then not ok", task)
    assert (rule.literals, rule.label) == ({"terms and conditions": True, "not paid": False}, "Not OK")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("good_fod => positive", "Unknown concept 'good_fod'.*Did you mean 'good_food'"),
        ("good_food => postive", "Unknown label 'postive'.*Did you mean 'positive'"),
        ("good_food & ~Good Food => positive", "both true and false"),
        ("good_food or bad_food => positive", "one rule for each alternative"),
        ("good_food", "Expected '&' or '=>'"),
        ("=> positive", "Expected a concept"),
        ("good_food => ~positive", "Expected a label"),
        ("good_food => positive => negative", "nothing after the label"),
        ("  ", "empty"),
        ("~" * 6000, "at most 5,000"),
        (3, "not int"),
    ],
)
def test_a_bad_rule_names_its_fault(typed, message):
    with pytest.raises(ICEMError, match=message):
        Rule.parse(typed, RESTAURANT)


def test_a_rule_of_exactly_the_longest_length_is_read():
    assert Rule.parse("a => b".ljust(5000)) == Rule(literals={"a": True}, label="b")
