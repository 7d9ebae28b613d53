"""Each tab in Chromium. One server and one browser serve them all."""

import csv
import itertools
import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from icem_guard import ICEM
from tests.support import COLD_SOUP, MIXED_REVIEW, SAMPLES, ticket_rows
from tests.ui.driving import EVENTS
from tests.ui.headless import PATIENCE_SECONDS, PINS, read_rows, write_reviews

pytestmark = pytest.mark.slow


def label_of(column):
    return column.locator("header .verdict-label")


def pin(visit, folder, policy=PINS):
    (folder / "mine.yaml").write_text(policy)
    visit.tab("Rules")
    visit.upload("Upload a policy", folder / "mine.yaml")
    visit.press("Keep")


@contextmanager
def held_up(visit):
    """No action reaches the server until the block ends, and then they come out of order."""
    visit.finish()
    waiting = []
    visit.page.route(EVENTS, lambda route: route.continue_() if waiting is None else waiting.append(route))
    yield
    held, waiting = waiting, None
    # A browser has only six connections, so no request can overtake more than that.
    for start in range(0, len(held), 4):
        for route in reversed(held[start : start + 4]):
            route.continue_()
    visit.settle()


def test_compare_follows_the_text_and_acts_on_what_is_shown(arrive, restaurant):
    visit = arrive()
    page = visit.page
    expect(visit.text).to_have_value(MIXED_REVIEW)
    expect(visit.controlled.get_by_role("group", name="Reply")).to_be_visible()

    page.context.grant_permissions(["clipboard-read"])
    visit.press("Copy")
    assert page.evaluate("navigator.clipboard.readText()").strip() == page.locator(".reply p").inner_text()

    visit.text.fill(COLD_SOUP)
    expect(visit.switch("bad_food")).to_be_checked()
    expect(visit.controlled).to_contain_text("Press Explain")
    visit.click(visit.switch("good_food"))
    expect(visit.intervened).to_contain_text("good_food: yes")
    visit.press("Reset")
    shown = str(restaurant.predict(COLD_SOUP).rule)
    expect(visit.rule).to_have_value(shown)
    with held_up(visit):
        visit.text.fill("The pasta was superb.")
        expect(page.locator("#verdicts")).to_have_css("opacity", "0.4")
        visit.button("Pin this rule").click()
    visit.sees(f'"{shown}" is pinned')

    visit.rule.fill("bad_servce => negative")
    expect(page.locator("#rule-fault").get_by_role("alert")).to_contain_text("Did you mean 'bad_service'?")
    visit.rule.fill("")
    visit.rule.press_sequentially("good_food => negative")
    visit.rule.press("Enter")
    expect(visit.intervened.locator(".explanation")).not_to_be_empty()
    expect(visit.rule).to_have_value("good_food => negative")
    expect(visit.rule).to_be_focused()
    expect(label_of(visit.intervened)).to_have_text("negative")
    expect(label_of(visit.controlled)).to_have_text("positive")

    for text, words in [("", "Type or paste a review"), ("a" * 100_001, "the limit is 100,000")]:
        visit.text.fill(text)
        visit.sees(words)
        expect(page.locator(".verdict")).to_have_count(0)

    visit.text.fill("We parked behind the bank and walked over.\n" * 30 + COLD_SOUP)
    expect(page.locator("#evidence .highlighted", has_text="cold and bland")).to_be_in_viewport()


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (380, 800)])
def test_both_labels_are_on_the_first_screen_and_explain_is_the_next_control(arrive, width, height):
    visit = arrive(width)
    visit.page.set_viewport_size({"width": width, "height": height})
    visit.text.fill("The pasta was superb.")
    visit.text.press("Tab")
    expect(visit.button("Explain")).to_be_focused()
    visit.press("Flip the label")
    visit.page.evaluate("scrollTo(0, 0)")
    expect(label_of(visit.controlled)).to_be_in_viewport()
    expect(visit.intervened.get_by_text("was positive") if width > 1000 else visit.text).to_be_in_viewport()


def test_twenty_actions_that_arrive_out_of_order_end_as_they_would_one_at_a_time(arrive):
    visit, names = arrive(), ["bad_food", "bad_noise", "bad_price", "bad_service"]
    with held_up(visit):
        for name in names:
            visit.rule.fill(f"{name} => negative")
            visit.button("Pin this rule").click()
            visit.text.fill(f"The soup had {name}.")
            visit.switch("good_price").click()
            visit.button("Reset").click()
    expect(visit.text).to_have_value("The soup had bad_service.")
    expect(visit.intervened).to_contain_text("Switch a concept")
    visit.tab("Rules")
    expect(visit.page.locator("#policy")).to_contain_text(re.compile(".*".join(reversed(names))))


def test_the_last_model_chosen_wins_and_a_rule_that_does_not_hold_says_so(arrive):
    visit = arrive()
    with held_up(visit):
        for name in ("support", "restaurant", "rule-v1"):
            visit.choose("Model", name)
        visit.sees("Loading the model")
    expect(visit.menu("Model")).to_have_value("rule-v1")
    expect(visit.page.get_by_text("Loading the model")).to_be_hidden()

    model = ICEM.load(SAMPLES / "rule-v1")
    tries = itertools.product({row["ticket"]: 0 for row in ticket_rows()}, model.task.concepts, (True, False))
    for text, concept, value in tries:
        made = model.predict(text, concepts={concept: value})
        if made.rule and not made.rule.holds(made.concepts):
            break
    visit.text.fill(text)
    visit.settle()
    if visit.switch(concept).is_checked() != value:
        visit.click(visit.switch(concept))
    visit.sees("This rule does not hold on the concepts found")


def test_a_remote_llm_that_fails_or_stalls_holds_nothing_else_up(arrive, remote, reviews):
    visit = arrive()
    visit.text.fill("The pasta was superb, though the day was unlucky.")
    visit.press("Explain")
    expect(visit.controlled.get_by_role("alert")).to_contain_text("The chat model openai:m failed")

    visit.text.fill("The pasta was superb, and the bread was endless.")
    visit.press("Explain")
    assert remote.stalled.wait(PATIENCE_SECONDS)
    expect(visit.controlled.get_by_role("status")).to_contain_text("The LLM is")
    visit.text.fill(COLD_SOUP)
    visit.press("Explain")
    expect(visit.controlled.locator(".explanation")).to_be_visible()

    remote.stalled.clear()
    visit.tab("Train")
    visit.upload("Upload a labelled file", reviews)
    visit.field("What the model is for").fill("An endless question.")
    visit.press("Propose concepts")
    assert remote.stalled.wait(PATIENCE_SECONDS)
    visit.press("Cancel", visit.page.locator("#proposal"))
    expect(visit.page.locator("#proposal")).to_have_text("Cancelled.", use_inner_text=True)

    remote.released.set()
    visit.finish()
    expect(visit.page.locator("#proposal")).to_have_text("Cancelled.", use_inner_text=True)
    visit.tab("Compare")
    expect(visit.controlled).not_to_contain_text("superb")


def test_rules_shows_an_edits_changes_and_only_a_kept_edit_applies(arrive, restaurant, reviews, tmp_path):
    visit = arrive()
    page = visit.page
    visit.tab("Rules")
    visit.upload("Upload a file", reviews)
    visit.finish()
    used = {
        made.rule for made in restaurant.predict([row["review"] for row in read_rows(reviews.read_bytes())])
    }
    idle = next(str(entry.rule) for entry in restaurant.rules() if entry.rule not in used)
    visit.select(idle)
    visit.button("Ban").dblclick()
    visit.sees("decides no row of reviews.csv")
    visit.sees("1 edit not kept yet")
    assert page.evaluate("document.activeElement.contains(document.getElementById('rule-buttons'))")
    visit.button("Download the policy").scroll_into_view_if_needed()
    page.mouse.wheel(0, 2000)
    expect(visit.button("Keep")).to_be_in_viewport()
    visit.press("Discard")

    visit.field("New rule").fill("good_food & good_service => negative")
    visit.field("New rule").press("Enter")
    expect(page.locator("#impact")).to_contain_text("4 broken")
    expect(visit.field("New rule")).to_have_value("")
    visit.tab("Batch")
    visit.sees("has not been kept, so it does not apply here")
    expect(visit.row("table 1.")).not_to_contain_text("wrong")
    visit.tab("Rules")
    visit.press("Keep")

    page.get_by_role("slider").fill("0.01")
    expect(page.locator("#impact")).to_contain_text("good_food is true above 0.01")
    page.get_by_role("slider").press("ArrowRight")
    expect(page.locator("#impact")).to_contain_text("good_food is true above 0.02")
    expect(page.locator("#measure")).to_contain_text("100.0% recall")
    visit.press("Keep")
    policy = ICEM.load("restaurant", visit.download("Download the policy", tmp_path)).policy
    assert (policy.pin, policy.thresholds) == (("good_food & good_service => negative",), {"good_food": 0.02})
    visit.tab("Batch")
    expect(visit.row("table 1.")).to_contain_text("wrong")
    visit.tab("Rules")
    visit.button("Undo").dblclick()
    visit.sees("Last kept: Pin good_food & good_service => negative")


def test_what_batch_downloads_is_what_it_shows(arrive, tmp_path):
    visit = arrive()
    page = visit.page

    def downloaded(what):
        visit.finish()
        return read_rows(visit.download(f"Download {what}", tmp_path).read_bytes())

    pin(visit, tmp_path)
    visit.tab("Batch")
    visit.upload("Upload a file", write_reviews(tmp_path / "notes.csv", 6, "remark", columns=()))
    visit.choose("Text column", "remark")
    visit.finish()
    visit.select("table 1.")
    for _ in range(2):
        visit.click(visit.switch("bad_noise"))
    expect(visit.button("Download corrections")).to_have_count(0)
    visit.click(visit.switch("bad_food"))
    assert [(row["label"], row["bad_food"]) for row in downloaded("corrections")] == [("negative", "1")]
    results = downloaded("results")
    assert [(row["icem_label"], row["icem_corrected"]) for row in results[:2]] == [
        ("positive", ""),
        ("negative", "yes"),
    ]

    pin(visit, tmp_path, "pin: [good_food => negative]")
    visit.tab("Batch")
    assert downloaded("results")[0]["icem_rule"] == "good_food => negative"

    visit.upload("Upload a file", tmp_path / "results.csv")
    visit.sees("results.csv has a column 'icem_label', so it holds results already")
    assert visit.options("File") == ["(none)", "notes.csv"]

    (tmp_path / "excel.csv").write_text(
        "review\nThe crème brûlée was superb.\nThe café was dirty.\n", "cp1252"
    )
    visit.upload("Upload a file", tmp_path / "excel.csv")
    visit.click(visit.radio("Western European, as Excel saves it"))
    visit.finish()
    visit.press("Review the most useful rows")
    first = page.locator(".reviewed").inner_text()
    for key in ("2", "b", "1", "s", "Escape"):
        page.keyboard.press(key)
    visit.settle()
    assert [(row["text"], row["label"]) for row in downloaded("corrections")] == [(first, "negative")]
    assert "é" in first

    visit.select("brûlée")
    visit.press("Open in Compare")
    expect(visit.text).to_have_value("The crème brûlée was superb.")


def test_a_wrong_finding_becomes_an_example_and_undo_stays_within_one_guard(arrive, tmp_path):
    visit = arrive()
    editor = visit.page.locator(".cm-content[contenteditable=true]").filter(visible=True)

    def downloaded():
        return visit.download("Download the guard", tmp_path).read_text()

    visit.tab("Guard")
    shipped = downloaded()
    editor.press("Control+z")
    visit.field("Conversations").fill(
        "user: Where is card 4111111111111111?\nassistant: It left this morning."
    )
    visit.press("Check")
    expect(visit.page.locator(".conversation mark")).to_have_text("4111111111111111")
    visit.press("This is wrong: card_number")
    visit.sees("false alarm")
    visit.sees("Line ")
    assert "card 4111111111111111" in downloaded()
    editor.press("Control+z")
    expect(visit.button("This is wrong: card_number")).to_be_visible()
    assert downloaded() == shipped

    visit.choose("Guard", "booking-guard")
    other = downloaded()
    editor.press("Control+z")
    editor.press("Control+Home")
    editor.press_sequentially("# mine\n")
    assert downloaded() == f"# mine\n{other}".strip()


def test_markup_is_shown_as_text_and_every_tab_fits_a_phone(arrive, tmp_path):
    markup = "<img src=x onerror=alert(1)> ![a](/x.png) ${alert(2)} {{7*7}} '\"></p><script>alert(3)</script>"
    text, concept, label = f"The pasta was superb. {markup}", "<u>tasty</u>'\"", "<s>yes</s>"
    with (tmp_path / "<em>marked.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label", concept), (text, label, 1), ("Cold soup.", "no", 0)])
    visit = arrive(width=380)
    page = visit.page

    def is_plain_and_fits():
        assert page.locator("#icem :is(img, script, u, s, em)").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 380

    visit.text.fill(text)
    visit.rule.fill(markup)
    expect(page.locator("#evidence")).to_contain_text(markup[-40:])
    expect(page.locator("#rule-fault").get_by_role("alert")).to_contain_text(markup)
    is_plain_and_fits()
    visit.tab("Train")
    visit.upload("Upload a labelled file", tmp_path / "<em>marked.csv")
    visit.press("Add these as concepts")
    expect(page.locator("#concept-lines textarea")).to_have_value(f"{concept}: ")
    is_plain_and_fits()
    visit.tab("Batch")
    visit.choose("File", visit.options("File")[1])
    expect(visit.row("pasta")).to_contain_text(markup)
    is_plain_and_fits()
    visit.tab("Rules")
    expect(page.locator("#measure")).to_contain_text(markup)
    is_plain_and_fits()
    visit.tab("Guard")
    visit.field("Conversations").fill(f"user: 4111 1111 1111 1111 {markup}")
    visit.press("Check")
    expect(page.locator(".conversation")).to_contain_text(markup)
    is_plain_and_fits()


def test_an_upload_past_a_limit_is_refused_with_a_message(arrive, tmp_path):
    visit = arrive()
    (tmp_path / "huge.csv").write_text("Fine.\n" * 3_600_000)
    visit.tab("Batch")
    visit.choose_file("Upload a file", tmp_path / "huge.csv")
    visit.sees(re.compile("maximum allowed size.*huge.csv"))
    for tab, button, content, words in [
        ("Batch", "Upload a file", "review\n" + "a\n" * 20_001, "limit of 20,000 rows"),
        ("Rules", "Upload a policy", "#" * 100_001, "limit is 100,000 bytes"),
        ("Guard", "Upload a guard", "#" * 300_001, "may have 300,000 characters"),
        ("Guard", "Upload conversations", "{}\n" * 2_001, "limit of 2,000 conversations"),
    ]:
        (tmp_path / "big.csv").write_text(content)
        visit.tab(tab)
        visit.upload(button, tmp_path / "big.csv")
        visit.sees(words)
