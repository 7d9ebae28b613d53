"""Each tab from end to end, in Chromium."""

import csv
import re
import shutil

import pytest
from playwright.sync_api import expect

from icem_guard import ICEM
from icem_guard.tables.labelled import read_examples
from tests.support import MIXED_REVIEW
from tests.ui.driving import write_reviews

pytestmark = pytest.mark.slow

TURNING_RULE = "bad_service => negative"
CONCEPTS = "good_food: The food was good. => positive\nbad_service: The service was bad. => negative"


def label_of(column):
    return column.locator("header .verdict-label")


def test_editing_the_rule_turns_the_right_hand_verdict(arrive, restaurant):
    visit = arrive()
    page, own = visit.page, restaurant.predict(MIXED_REVIEW)
    expect(visit.text).to_have_value(MIXED_REVIEW)
    expect(visit.rule).to_have_value(str(own.rule))
    expect(page.locator(".evidence mark").first).to_have_text("The pasta was superb")

    visit.rule.fill("bad_servce => negative")
    expect(page.locator("#builder").get_by_role("alert")).to_contain_text("Did you mean 'bad_service'?")
    expect(visit.rule).to_have_value("bad_servce => negative")

    visit.rule.fill("")
    visit.rule.press_sequentially(TURNING_RULE)
    visit.rule.press("Enter")
    expect(label_of(visit.intervened)).to_have_text("negative")
    expect(label_of(visit.controlled)).to_have_text("positive")
    expect(visit.intervened.locator(".explanation")).not_to_be_empty()
    expect(visit.intervened.locator("q")).to_have_text("our waiter was rude and slow")
    expect(visit.intervened.get_by_role("list", name="Checks")).to_be_visible()
    expect(visit.rule).to_have_value(TURNING_RULE)

    visit.press("no", page.get_by_role("group", name="good_noise in the rule"))
    expect(visit.rule).to_have_value("bad_service & ~good_noise => negative")

    visit.press("Reset")
    expect(visit.rule).to_have_value(str(own.rule))
    page.get_by_role("switch", name="good_food").click()
    expect(visit.rule).to_have_value(
        str(restaurant.predict(MIXED_REVIEW, concepts={"good_food": False}).rule)
    )
    expect(visit.intervened).to_contain_text("Press Explain")

    visit.press("Ask with no rule")
    expect(page.get_by_role("region", name="No rule")).to_contain_text(
        re.compile("positive|negative|no usable")
    )

    visit.rule.fill(TURNING_RULE)
    visit.press("Pin this rule")
    expect(label_of(visit.controlled)).to_have_text("negative")
    expect(visit.controlled).to_contain_text("pinned rule")

    visit.text.fill(" ")
    visit.press("Explain")
    expect(page.locator("#text-error")).to_contain_text("The text is empty.")


def test_a_policy_edit_shows_its_changes_before_it_is_kept(arrive, reviews, tmp_path):
    visit = arrive()
    page = visit.page
    visit.tab("Rules")
    page.locator("#book th button").nth(3).click()
    title = page.locator("th[aria-sort=descending]").inner_text().strip()
    cells = page.locator(f'#book [data-title="{title}"]').all_inner_texts()
    figures = [int(re.sub(r"\D", "", cell)) for cell in cells]
    assert figures == sorted(figures, reverse=True) != []

    visit.press("0.3", page.get_by_role("group", name="The threshold of bad_service"))
    visit.press("0.7", page.get_by_role("group", name="Least confidence"))
    expect(page.get_by_label("The policy file")).to_contain_text("bad_service: 0.3 min_confidence: 0.7")
    visit.press("Undo")
    expect(page.get_by_label("The policy file")).not_to_contain_text("min_confidence")
    visit.press("Undo")
    expect(page.get_by_label("The policy file")).not_to_contain_text("thresholds")

    visit.upload("Upload a data file", reviews)
    visit.sees("accuracy under the kept policy")
    visit.field("New rule").fill("good_food => negative")
    visit.press("Add")
    expect(page.locator("#impact .tag.bad").first).to_have_text("broken")
    expect(page.locator("#impact")).to_contain_text(re.compile(r"\d% → \d"))
    expect(page.get_by_label("The policy file")).not_to_contain_text("pin")
    visit.press("Keep")
    expect(page.get_by_label("The policy file")).to_contain_text("good_food => negative")

    visit.press("Remove")
    visit.field("New rule").fill("bad_noise => positive")
    visit.press("Add")
    visit.press("Move down", visit.row("bad_noise => positive"))
    expect(visit.button("Move up", visit.row("bad_noise => positive"))).to_be_enabled()
    visit.button("Ban").first.click()
    expect(page.locator("#book .banned")).to_have_count(1)
    saved = visit.download("Download the policy", tmp_path)
    policy = ICEM.load("restaurant", saved).policy
    assert (policy.pin, len(policy.ban)) == (("good_food => negative", "bad_noise => positive"), 1)
    expect(page.get_by_label("The code")).to_have_text(
        'model = ICEM.load("restaurant", policy="policy.yaml")'
    )

    visit.press("Undo")
    expect(page.locator("#book .banned")).to_have_count(0)
    visit.upload("Upload a policy", saved)
    expect(page.locator("#book .banned")).to_have_count(1)
    visit.tab("Compare")
    expect(visit.rule).to_have_value("good_food => negative")


def test_a_file_is_run_filtered_corrected_and_downloaded(arrive, restaurant, tmp_path):
    visit = arrive()
    page = visit.page
    visit.tab("Batch")
    visit.upload("Upload a spreadsheet", write_reviews(tmp_path / "long.csv", 15_000))
    visit.press("Run")
    visit.sees(re.compile("of 15,000, about .* left"))
    visit.press("Cancel")
    visit.sees("Cancelled after")

    visit.upload("Upload a spreadsheet", write_reviews(tmp_path / "notes.csv", 30, text_column="remark"))
    visit.sees("notes.csv")
    visit.press("Run")
    expect(page.locator("#batch-file-error")).to_contain_text("Choose the column")
    visit.choose("Text column", "remark")
    visit.press("Run")
    visit.sees("Finished 30 rows")
    with visit.download("Download results", tmp_path).open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    texts = [row["remark"] for row in rows]
    assert [row["icem_label"] or None for row in rows] == [made.label for made in restaurant.predict(texts)]

    visit.choose("With label", "negative")
    visit.sees(re.compile(rf"1–\d+ of {sum(row['icem_label'] == 'negative' for row in rows)}$"))
    visit.choose("With label", "(any)")
    visit.press("Correct", visit.row("Row 3"))
    visit.press("negative", visit.row("Correct row 3"))
    visit.row("Correct row 3").get_by_role("switch", name="bad_noise").click()
    expect(visit.row("Correct row 3").get_by_role("switch", name="bad_noise")).to_be_checked()
    visit.field("corrected").check()
    visit.sees("1–1 of 1")
    corrections = read_examples(visit.download("Download corrections", tmp_path), restaurant.task)
    assert (corrections.texts, corrections.labels) == ([texts[1]], ["negative"])
    given = dict(zip(restaurant.task.concepts, corrections.concepts[0].tolist(), strict=True))
    assert {name: value for name, value in given.items() if value in (0, 1)} == {"bad_noise": 1}

    visit.press("Open", visit.row("Row 3"))
    expect(visit.text).to_have_value(texts[1])
    expect(visit.intervened).to_contain_text("bad_noise: yes")


def test_a_model_is_trained_used_and_downloaded_by_its_visitor_alone(arrive, reviews, tmp_path):
    visit = arrive()
    page, concepts = visit.page, visit.page.locator("#concepts textarea")
    visit.tab("Train")
    visit.upload("Upload a labelled file", reviews)
    visit.press("Add these as concepts")
    expect(concepts).to_have_value(re.compile(r"good_food:\s+bad_service:"))
    visit.press("Start training")
    expect(page.locator("#concepts-error")).to_contain_text("Line 1 needs")

    concepts.fill(CONCEPTS)
    visit.press("Preview on a few rows")
    expect(page.get_by_role("table", name="Preview").locator("tbody tr")).to_have_count(6)
    visit.press("Start training")
    visit.press("Cancel", page.locator("#outcome"))
    visit.sees("Cancelled.")

    page.get_by_role("textbox", name="Name", exact=True).fill("meals")
    visit.field("Quick").check()
    visit.press("Start training")
    expect(page.get_by_role("table", name="The learned book")).to_contain_text("good_food")
    expect(page.locator("#outcome")).to_contain_text("A score needs 20 labelled rows")
    shutil.unpack_archive(visit.download("Download the model", tmp_path), tmp_path)
    assert (
        ICEM.load(tmp_path / "meals").predict("The soup was cold and bland at table 2.").label == "negative"
    )

    visit.press("Use this model")
    expect(page.get_by_role("switch")).to_have_count(2)
    expect(visit.field("Model")).to_have_value("meals (yours)")
    other = arrive()
    other.field("Model").click()
    expect(other.page.get_by_role("option", name="restaurant", exact=True)).to_be_visible()
    expect(other.page.get_by_role("option", name="meals")).to_have_count(0)
    visit.choose("Model", "restaurant")
    expect(visit.text).to_have_value(MIXED_REVIEW)


def test_two_visitors_at_once_keep_their_own_edits_and_files(arrive, reviews):
    first, second = arrive(), arrive()
    first.rule.fill(TURNING_RULE)
    second.page.get_by_role("switch", name="bad_noise").click()
    first.press("Pin this rule")
    expect(label_of(first.controlled)).to_have_text("negative")
    first.tab("Batch")
    first.upload("Upload a spreadsheet", reviews)
    first.sees("reviews.csv")

    second.page.get_by_role("switch", name="good_noise").click()
    expect(second.intervened).to_contain_text("good_noise: yes")
    expect(label_of(second.controlled)).to_have_text("positive")
    second.tab("Batch")
    second.sees("One text a row.")
    first.tab("Compare")
    expect(first.page.get_by_role("switch", name="bad_noise")).not_to_be_checked()


def test_markup_in_a_text_a_name_or_a_file_is_shown_as_text(arrive, tmp_path):
    markup = (
        "<img src=x onerror=alert(1)> ![a](/x.png) **bold** ${alert(2)} {{7*7}} </p><script>alert(3)</script>"
    )
    text, concept, label = f"The pasta was superb. {markup}", "<u>tasty</u>'\"", "<s>yes</s>"
    with (tmp_path / "<em>marked.csv").open("w", newline="") as file:
        rows = [(f"{text} {n}", label, 1) if n % 2 else (f"Cold soup {n}.", "no", 0) for n in range(1, 25)]
        csv.writer(file).writerows([("text", "label", concept), *rows])
    visit = arrive(width=400)
    page = visit.page

    def is_plain_and_fits():
        assert page.locator(".panel :is(img, script, u, s, em)").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 400

    visit.text.fill(text)
    visit.rule.fill(markup)
    expect(page.locator(".evidence")).to_contain_text(markup[-40:])
    expect(page.locator("#builder").get_by_role("alert")).to_contain_text(markup)
    is_plain_and_fits()

    visit.tab("Train")
    visit.upload("Upload a labelled file", tmp_path / "<em>marked.csv")
    expect(page.locator("#found")).to_contain_text(concept)
    page.locator("#concepts textarea").fill(f"{concept}: It is <em>tasty</em>. => {label}")
    visit.field("Quick").check()
    visit.field("An equation").check()
    visit.press("Start training")
    visit.press("Use this model")
    expect(visit.controlled.get_by_role("table", name="The equation")).to_contain_text(concept)
    page.get_by_role("switch", name=concept).click()
    expect(visit.intervened).to_contain_text(f"{concept}: no")
    is_plain_and_fits()

    visit.tab("Batch")
    visit.upload("Upload a spreadsheet", tmp_path / "<em>marked.csv")
    visit.press("Run")
    expect(visit.row("Row 2")).to_contain_text(markup)
    is_plain_and_fits()


def test_an_upload_past_the_limit_is_refused_with_a_message(arrive, tmp_path):
    (tmp_path / "big.csv").write_text("review\n" + "Fine.\n" * 3_600_000)
    visit = arrive()
    visit.tab("Batch")
    visit.upload("Upload a spreadsheet", tmp_path / "big.csv")
    visit.sees(re.compile("exceed.*20", re.IGNORECASE))
