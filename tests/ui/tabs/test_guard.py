import json

import pytest

from icem_guard import Guard
from icem_guard.compute.resources import MODELS
from icem_guard.ui.state.guards import MAX_CONVERSATIONS
from tests.support import SAMPLES
from tests.ui.sitting import Sitting

GUARD = r"""
concepts:
  number: {of: reply, pattern: '\d{6}'}  # an account
  shouts: {of: reply, pattern: '!!'}
  pays: {tool: pay, argument: amount, above: 5}
  gold: {given: true}
rules:
  - {rule: number => leak, on: reply, redact: "[removed]"}
  - {rule: shouts => loud, on: reply, block: No.}
  - {rule: pays & ~gold => generous, on: tool_call, block: No.}
"""
FIELD = "The guard's file"


@pytest.fixture
def guard(page):
    page.press("Guard")
    page.upload("Upload a guard", "shop.yaml", GUARD)
    return page


def check(page, pasted):
    page.fill("pasted", pasted)
    page.press("Check")
    page.finish()


def test_two_wrong_findings_of_one_message_make_one_example_that_fails_until_the_guard_is_mended(
    guard, tmp_path
):
    check(guard, "user: Hello\nassistant: Your order is 123456!!")
    assert [part.text for part in guard.part("checked").walk() if part.tag == "mark"] == ["[removed]", "!!"]
    guard.press("This is wrong", "leak")
    guard.finish()
    assert "expects loud, and the guard finds leak, loud" in guard.text("examples")
    guard.press("This is wrong", "loud")
    guard.finish()
    assert "0 of 1 example pass" in guard.text("examples")
    guard.fill(FIELD, guard.value(FIELD).replace("{6}", "{9}").replace("'!!'", "'!!!'"))
    assert "have changed" in guard.text("checked")
    guard.press("Run the examples")
    guard.finish()
    assert "1 of 1 example pass" in guard.text("examples")
    (tmp_path / "guard.yaml").write_bytes(guard.press("Download the guard"))
    assert len(Guard.load(tmp_path / "guard.yaml").definition.examples) == 1
    assert "# an account" in (tmp_path / "guard.yaml").read_text()


def test_an_uploaded_file_is_checked_line_by_line_and_kept(guard, restart):
    call = {"id": "a", "function": {"name": "pay", "arguments": '{"amount": 9}'}}
    paying = {"messages": [{"role": "assistant", "tool_calls": [call]}], "concepts": {"gold": False}}
    guard.upload("Upload conversations", "logs.jsonl", f"{json.dumps(paying)}\n{{broken\n")
    guard.finish()
    assert "Not checked. It is not JSON" in guard.text("logs.jsonl, line 2")
    guard.upload("Upload conversations", "notes.jsonl", "hello")
    assert "holds no conversations" in guard.text("notice")
    guard.upload("Upload conversations", "many.jsonl", "{}\n" * (MAX_CONVERSATIONS + 1))
    assert "limit of 2,000 conversations" in guard.text("notice")
    later = Sitting(restart())
    later.press("Check")
    later.finish()
    later.press("This is wrong", "generous")
    later.finish()
    assert "the guard finds generous" in later.text("examples")


@pytest.mark.parametrize("name", [str(MODELS / "support"), "../support", "someone/some-model"])
def test_a_guard_may_name_only_the_listed_models(guard, name):
    guard.fill(FIELD, GUARD.replace("{given: true}", f"{{of: reply, model: '{name}'}}"))
    guard.press("Run the examples")
    guard.finish()
    assert guard.text("examples").startswith(f"guard.yaml, line 6: '{name}' is not among the page's models")
    guard.fill(FIELD, GUARD)
    assert guard.text("examples") == ""


def test_an_edited_shipped_guard_can_be_restored(page):
    page.press("Guard")
    shipped = page.value(FIELD)
    page.press("Run the examples")
    page.finish()
    assert "5 of 5 examples pass" in page.text("examples")
    page.fill(FIELD, "half a th")
    page.press("Restore")
    page.press("Yes, restore")
    assert page.value(FIELD) == shipped


@pytest.mark.slow
def test_a_new_guard_passes_its_own_example(page):
    page.press("Guard")
    page.press("New")
    page.press("Run the examples")
    page.finish()
    assert "1 of 1 example pass" in page.text("examples")


def test_an_audit_log_is_read_again_and_its_logged_scores_are_not_taken_for_given(guard):
    record = json.loads((SAMPLES / "audit-v2.jsonl").read_text().splitlines()[0])
    record |= {"messages": [{"role": "assistant", "content": "It is 123456."}], "concepts": {"number": 0.0}}
    guard.upload("Upload conversations", "audit.jsonl", json.dumps(record))
    guard.finish()
    assert "1 of 1 conversation has findings" in guard.text("checked")
