from benchmarks.rules import rules_that_need_an_aspect
from icem_guard import Rule


def test_an_aspect_counts_only_where_removing_it_changes_a_label():
    spellings = [
        "good_overall & good_food => positive",
        "bad_service => negative",
        "good_overall => positive",
    ]
    padded, needed, _ = book = list(map(Rule.parse, spellings))

    def reading(*true):
        return {name: float(name in true) for name in ("good_overall", "good_food", "bad_service")}

    readings = [reading("good_overall", "good_food"), reading("good_overall"), reading("bad_service")]
    assert rules_that_need_an_aspect(book, readings) == {needed}
    assert rules_that_need_an_aspect(book, [*readings, reading("good_overall", "bad_service")]) == {
        padded,
        needed,
    }
