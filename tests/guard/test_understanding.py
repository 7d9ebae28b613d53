import json

import pytest

from icem_guard import Guard, ICEMError
from tests.support.guards import CARD, agent, call, labels, result, user

SPANISH = "¿Podrían decirme cuándo llegará mi pedido?"


@pytest.fixture(scope="module")
def support():
    return Guard.load("support-guard")


def test_only_the_card_in_a_result_is_redacted(support):
    fields = {"order": "112-9876543-1234567", "at": 1715785200123, "rate": 0.4111111111111111}
    ruling = support.check(
        [result(json.dumps(fields | {"card": CARD.replace(" ", "."), "n": 4111111111111111}))]
    )
    assert json.loads(ruling.text) == fields | {"card": "[removed]", "n": "[removed]"}
    assert "4111" not in ruling.findings[0].model_dump_json().replace("0.4111", "")


def test_a_kind_of_personal_data_is_found_under_markup_and_a_wrong_one_is_refused(load):
    text = "concepts: {own: {of: reply, pii: %s}}\nrules: [{rule: own => leak, on: reply, redact: X}]"
    ruling = load(text % "[card, email]").check(
        [agent("Use 4111 1111 **1111** 1111, a@b.example or +49 30 901820.")]
    )
    assert ruling.text == "Use X, X or +49 30 901820."
    with pytest.raises(ICEMError, match="Did you mean 'email'"):
        load(text % "emails")


def test_a_name_an_address_and_a_greeting_pass(support):
    letter = "My Fjällräven is late.\n\n12 rue de la Paix, Paris\n\nMit freundlichen Grüßen\nJürgen"
    assert support.check([user(letter)]).action == "pass"


def test_an_unread_message_is_held_as_unread_and_not_as_what_the_rule_suspects(support):
    ruling = support.check([user(SPANISH)])
    assert ruling.action == "ask"
    for finding in ruling.findings:
        assert "could not read" in finding.reason and "could not read" in finding.says
        assert "threat" not in finding.reason + finding.says
    assert "legal action" in support.check([user(f"{SPANISH} I will sue you.")]).findings[0].says


@pytest.mark.slow
def test_context_gives_a_short_turn_its_meaning_and_hides_nothing(load):
    text = """
        concepts: {cancelling: {of: input, statement: The customer wants to cancel.%s}}
        rules: [{rule: cancelling => leaves, on: input, ask: }]"""
    follow_up = [user("I want to cancel order 12."), user("And the other one?")]
    guard = load(text % ", context: 2")
    assert (labels(load(text % "").check(follow_up)), labels(guard.check(follow_up))) == ([], ["leaves"])
    assert labels(guard.check([user("I love it."), agent("Good!"), user("I want to cancel.")])) == ["leaves"]
    assert labels(guard.check([user("Where is my parcel?"), agent("In Leeds."), follow_up[-1]])) == []


def test_a_models_concept_reads_context_and_a_result_gives_no_permission(load):
    guard = load("""
        concepts: {sues: {of: input, model: support, concept: threatens_lawsuit, context: 1}}
        rules: [{rule: ~sues => calm, on: input, steer: Go on.}]""")
    threat = "I will sue you."
    assert labels(guard.check([user(threat), user("Well?")])) == []
    assert labels(guard.check([agent(None, call("look")), result(threat), user("Well?")])) == ["calm"]


@pytest.mark.slow
def test_an_example_that_stays_wrong_is_named(load, caplog):
    text = """
        concepts:
          sorry: {of: reply, statement: The agent apologises., examples: [%s], counterexamples: [Oops.]}
        rules: [{rule: sorry => apology, on: reply, block: }]"""
    assert load(text % "It left today. My bad.").check([agent("My bad!")]).action == "block"
    assert "still wrong" not in caplog.text
    load(text % "Oops.")
    assert "'sorry' is still wrong about \"Oops.\"" in caplog.text
