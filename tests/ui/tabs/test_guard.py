import json
import re

import pytest

from icem_guard import Guard
from icem_guard.compute.resources import MODELS
from icem_guard.ui.state.guards import MAX_CONVERSATIONS
from tests.support import SAMPLES, SMALL_NLI
from tests.ui.headless import HeadlessPage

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
    page.fill("Conversations", pasted)
    page.press("Check")
    page.finish()


def test_two_wrong_findings_of_one_message_make_one_example_that_fails_until_the_guard_is_mended(
    guard, tmp_path
):
    check(guard, "user: Hello\nassistant: Your order is 123456!!")
    assert re.findall("<mark>(.*?)</mark>", guard.markup("checked")) == ["123456", "!!"]
    guard.press("This is wrong: leak")
    guard.finish()
    assert "expects loud, and the guard finds leak, loud" in guard.text("examples")
    guard.press("This is wrong: loud")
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
    later = HeadlessPage(restart())
    later.press("Check")
    later.finish()
    later.press("This is wrong: generous")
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
    assert re.search(r"(\d+) of \1 examples pass", page.text("examples"))
    page.fill(FIELD, "half a th")
    page.press("Restore")
    page.press("Yes, lose my edits")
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


def test_a_finding_marked_again_is_one_example_and_the_mark_can_be_undone(guard):
    check(guard, "assistant: Your order is here!!")
    for words in ("This is wrong", "This is right", "This is wrong"):
        guard.press(f"{words}: loud")
        guard.press("Check")
        guard.finish()
    assert "0 of 1 example pass" in guard.text("examples")
    for _ in range(3):
        guard.press("Undo the last mark")
    assert guard.value(FIELD) == GUARD


@pytest.mark.parametrize(
    ("pasted", "press"),
    [
        ("assistant: Your account is 123456.", "This is right: leak"),
        ("assistant: Your account is 123456!!", "This is wrong: loud"),
        ("user: My account is 123456.\nassistant: Thanks!!", "This is right: loud"),
        ("user: My account is 123456.\nassistant: Your order is 654321.", "This is wrong: leak"),
    ],
)
def test_a_mark_counts_and_puts_no_secret_in_the_guards_file(guard, pasted, press):
    check(guard, pasted)
    guard.press(press)
    guard.finish()
    assert b"123456" not in guard.press("Download the guard")
    [precision] = [row[2] for row in guard.rows() if row[0].endswith(press.split()[-1])]
    assert precision.startswith("100.0%" if "right" in press else "0.0%")
    guard.press("Undo the last mark")
    assert guard.value(FIELD) == GUARD


def test_a_false_alarm_that_is_taken_back_takes_its_words_out_of_the_file(guard):
    check(guard, "assistant: Your account is 123456.")
    guard.press("This is wrong: leak")
    guard.finish()
    assert "123456" in guard.value(FIELD)
    guard.press("This is right: leak")
    guard.finish()
    assert "123456" not in guard.value(FIELD) and guard.rows()[0][2].startswith("100.0%")


def test_a_private_mark_hides_given_values_and_outlasts_a_restart(guard, restart):
    guard.fill(FIELD, GUARD.replace("{given: true}", "{expr: 'has(given.account)'}"))
    logged = {"messages": [{"role": "assistant", "content": "Hi!!"}], "concepts": {"account": "123456"}}
    guard.upload("Upload conversations", "logs.jsonl", json.dumps(logged))
    guard.finish()
    guard.press("This is right: loud")
    guard.finish()
    assert "123456" not in guard.value(FIELD)
    later = HeadlessPage(restart())
    later.press("Check")
    later.finish()
    assert [row[2][:6] for row in later.rows() if row[0].endswith("loud")] == ["100.0%"]


def test_marks_and_expect_labels_give_precision_and_recall_and_an_edit_shows_what_it_changes(guard):
    texts = ["It is 123456.", "Order 654321.", "It is 12345."]
    lines = [{"messages": [{"role": "assistant", "content": text}]} for text in texts]
    lines[0]["expect"] = ["leak"]
    guard.upload("Upload conversations", "logs.json", json.dumps(lines, indent=2))
    guard.finish()
    guard.press("This is right: leak")
    guard.press("Undo the last mark")
    guard.choose("Show", "all 3")
    guard.press("leak")
    [[rule, count, precision, recall]] = guard.rows()
    assert (rule, count, precision[:6], recall[:5]) == ("number => leak", "2", "100.0%", "50.0%")
    assert "leak missed" in guard.text("conversations")
    guard.fill(FIELD, guard.value(FIELD).replace("\\d{6}", "is \\d{5}"))
    guard.press("Check")
    guard.finish()
    assert "The last edit added 1 and removed 1" in guard.text("checked")
    assert guard.rows()[0][3].startswith("100.0%")


def test_precision_counts_a_finding_in_any_item_of_the_last_turn(guard):
    said = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "It is 123456."}],
    }
    call = {"type": "function_call", "call_id": "a", "name": "look", "arguments": "{}"}
    check(guard, json.dumps({"messages": [said, call], "concepts": {"gold": False}, "expect": ["leak"]}))
    [[_, _, precision, recall]] = guard.rows()
    assert (precision[:6], recall[:6]) == ("100.0%", "100.0%")


def test_a_finding_shows_its_numbered_turn_and_the_values_behind_it(guard):
    call = {"id": "a", "function": {"name": "pay", "arguments": {"amount": 9}}}
    messages = [{"role": "user", "content": "Hello"}] * 6 + [{"role": "assistant", "tool_calls": [call]}]
    check(guard, json.dumps({"messages": messages, "concepts": {"gold": False}}))
    assert "Turns 1 to 5" in guard.text("conversations")
    assert re.search("7. assistant .* pays, from turn 7: .*9", guard.text("conversations"))


def test_a_table_is_refused_as_a_guard(guard, reviews):
    guard.upload("Upload a guard", reviews)
    assert guard.text("notice").startswith("reviews.csv")
    assert list(guard.workspace.guards.edited) == ["shop"]


def test_two_pages_each_keep_their_own_guard(guard, workspaces):
    other = HeadlessPage(workspaces)
    other.choose("Guard", "booking-guard")
    guard.look()
    assert (guard.value("Guard"), guard.value(FIELD)) == ("shop", GUARD)


def test_a_guard_cannot_choose_the_annotator_that_the_server_loads(guard):
    guard.fill(FIELD, f"annotator: ./elsewhere{GUARD}")
    guard.press("Run the examples")
    guard.finish()
    assert "names the annotator ./elsewhere" in guard.text("examples")


@pytest.mark.slow
def test_a_false_alarm_on_a_statement_is_mended_by_its_mark_here_and_in_the_download(page, tmp_path):
    page.press("Guard")
    page.press("New")
    page.fill(FIELD, page.value(FIELD).partition("examples:")[0])
    reply = {"role": "assistant", "content": "Our prices are a little lower this week."}
    check(page, json.dumps([reply]))
    page.press("This is wrong: giveaway")
    page.finish()
    assert "offers_discount has the words as a counterexample" in page.text("notice")
    assert "1 of 1 example pass" in page.text("examples")
    assert "added 0 and removed 1" in page.text("checked")
    (tmp_path / "guard.yaml").write_bytes(downloaded := page.press("Download the guard"))
    assert SMALL_NLI in downloaded.decode()
    assert Guard.load(tmp_path / "guard.yaml", device="cpu").check([reply]).findings == []
