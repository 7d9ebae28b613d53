import pytest

from icem_guard import Rule
from icem_guard.logic.results import Check, Verdict
from icem_guard.ui.markup import changed_pieces, render
from icem_guard.ui.wording import for_the_page
from tests.support import MIXED_REVIEW
from tests.ui.headless import plain


def test_only_the_words_that_changed_are_marked():
    pieces = changed_pieces("The food was bad, so no.", "The food was good, so no.")
    assert pieces == [("The food was ", False), ("bad, ", True), ("so no.", False)]
    assert changed_pieces("Wholly other words.", "The food was good.") == [("Wholly other words.", False)]


def test_the_literals_that_the_other_rule_lacks_are_marked():
    html = render("parts", "symbols", rule=Rule.parse("a & ~b => x"), other=Rule.parse("a & b => x"))
    assert html.count("differs") == 1
    assert '"differs">~b<' in html


def test_a_fallback_says_so_and_files_the_failed_check_under_the_discarded_draft(restaurant):
    verdict = Verdict(
        label="positive",
        rule=None,
        explanation="<b>Plain</b>",
        reasons=[],
        checks=[
            Check(name="own_words", passed=False, detail="It is a copy."),
            Check(name="reply_facts", passed=False, detail="It invents."),
        ],
        fell_back=True,
        bypassed=False,
        notes=["The text was too long."],
        prediction=restaurant.predict(MIXED_REVIEW),
    )
    html = render("verdicts", "explained", verdict=verdict, other=None, settings={})
    for shown in ("Fallback", "discarded own words It is a copy.", "The text was too long.", "<b>Plain"):
        assert shown in plain(html)
    assert "✗" not in html


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Too few rows were annotated. Raise --max-annotate.", "Too few rows were annotated."),
        (
            "No rule gives 'x'. Add a concept, or train with --head linear.",
            "No rule gives 'x'. Add a concept.",
        ),
        ("Too few. Label more, or measure it with `icem-guard evaluate`.", "Too few. Label more."),
        ("Gaps:\n  a: b\n`icem-guard propose --from MODEL` drafts concepts.", "Gaps:\n  a: b"),
        ("Regime: supervised, because every row has its concept labels.", ""),
        (
            "Row 2 holds the label '--odd'. Did you mean 'odd'?",
            "Row 2 holds the label '--odd'. Did you mean 'odd'?",
        ),
    ],
)
def test_advice_for_the_command_line_is_left_out(message, shown):
    assert for_the_page(message) == shown
