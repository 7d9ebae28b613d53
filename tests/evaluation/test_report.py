import re

import pytest

from icem_guard import ICEMError
from icem_guard.evaluation import evaluate
from icem_guard.evaluation.summary import summary

MARKUP = "The food was delicious. <script>alert(1)</script> {{ 7 * 7 }} \x1b[2J"


def test_the_page_shows_errors_with_evidence_and_keeps_text_as_text(by_food, reviews, tmp_path):
    other = by_food.with_policy({"pin": ["good_food => negative"]})
    rows = [*reviews, reviews[4] | {"text": MARKUP}]
    found = evaluate(by_food, rows, against=other, report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.search(r"</mark><sup>[^<]*good_food", page)
    assert "Rules: 2 of 3 errors" in page
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt; {{ 7 * 7 }}" in page
    assert {source[:10] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image"}
    assert "\x1b" not in summary(found)
    assert "alert(1)" in summary(found)


def test_a_page_is_written_when_nothing_is_wrong(by_food, reviews, tmp_path):
    evaluate(by_food, [{"text": reviews[0]["text"], "label": "positive"}], report=tmp_path / "report.html")
    assert "no errors on these texts" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_page_names_an_error_that_has_no_label(by_food, tmp_path):
    evaluate(
        by_food, [{"text": "这家餐厅的菜很好吃。", "label": "positive"}], report=tmp_path / "report.html"
    )
    assert "<b>no decision</b>" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "cause"), [("data.csv", r"\.html"), ("absent/report.html", "no folder")])
def test_a_bad_destination_is_refused_before_the_data_is_read(by_food, tmp_path, name, cause):
    with pytest.raises(ICEMError, match=cause):
        evaluate(by_food, tmp_path / "absent.csv", report=tmp_path / name)
