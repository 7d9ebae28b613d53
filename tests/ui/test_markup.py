from icem_guard import Rule
from icem_guard.logic.results import Check, Verdict
from icem_guard.ui.markup import changed_pieces, render
from tests.support import MIXED_REVIEW


def test_only_the_words_that_changed_are_marked():
    pieces = changed_pieces("The food was bad, so no.", "The food was good, so no.")
    assert pieces == [("The food was ", False), ("bad, ", True), ("so no.", False)]
    assert changed_pieces("Wholly other words.", "The food was good.") == [("Wholly other words.", False)]


def test_the_literals_that_the_other_rule_lacks_are_marked():
    html = render("parts", "symbols", rule=Rule.parse("a & ~b => x"), other=Rule.parse("a & b => x"))
    assert html.count("differs") == 1
    assert '"differs">~b<' in html


def test_a_fallback_says_so_and_shows_the_check_that_failed(restaurant):
    verdict = Verdict(
        label="positive",
        rule=None,
        explanation="<b>Plain</b>",
        reasons=[],
        checks=[Check(name="own_words", passed=False, detail="It is a copy.")],
        fell_back=True,
        bypassed=False,
        notes=["The text was too long."],
        prediction=restaurant.predict(MIXED_REVIEW),
    )
    html = render("verdicts", "explained", verdict=verdict, other=None)
    for shown in ("Fallback", "own words: It is a copy.", "The text was too long.", "&lt;b&gt;Plain"):
        assert shown in html
