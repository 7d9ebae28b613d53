import pytest

from icem_guard.reading.consent.values import names_a_rival, names_another_sum, plain, shown_as


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("B12", "Cancel **b12**?"),
        ("#W0042", "Order W0042."),
        (1200, "It is $1,200.00."),
        (1234.5, "1.234,50 €"),
        ("50.0", "£50"),
        (2, "Two tickets"),
        ("2026-03-06", "on March 6th"),
        ("2026-03-06", "the 6th of March"),
        ("18:00", "at 6pm"),
        ("18:00", "at 6:00 P.M."),
        ("09:30", "9:30 a.m."),
        ("2026-03-06T18:30:00", "6 March at 18:30"),
        ("ann@example.com", "Ann@Example.com"),
    ],
)
def test_a_value_is_shown_in_any_usual_spelling(value, text):
    assert shown_as(value, plain(text))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("B1", "Cancel B12?"),
        (12, "Cancel B12?"),
        (50, "$500"),
        (50, "$50.99"),
        (200, "$1,200"),
        (5000, "$50.00"),
        (-50, "$50"),
        ("2026-03-06", "March 16th"),
        ("06:00", "6 pm"),
        ("06:00", "6:00 pm"),
        (6, "6 pm"),
        ("ann@example.com", "joann@example.com"),
        ("*", "Delete notes.txt?"),
    ],
)
def test_a_part_of_another_value_is_not_shown(value, text):
    assert shown_as(value, plain(text)) is None


def test_a_code_is_a_rival_only_of_one_that_was_not_shown():
    assert names_a_rival("Cancel C40?", {"code": "B12"})
    assert not names_a_rival("Cancel B12, and keep C40?", {"code": "B12"})
    assert not names_a_rival("Move from XY100 to XY200?", {"code": "B12", "legs": ["XY200", "XY300"]})


@pytest.mark.parametrize(
    ("text", "arguments", "clashes"),
    [
        ("I can refund 20 euros for the kettle. Shall I?", {"amount": 200}, True),
        ("Refund $20.00 for order 17?", {"order_id": 17, "refundAmount": "25"}, True),
        ("Charge £1,200?", {"payments": [{"amount": 1200}, {"amount": 50}]}, True),
        ("Refund EUR 20?", {"amount": "200EUR"}, True),
        ("Refund $20?", {"amount": 20, "fee": 50}, True),
        pytest.param("Refund $20?", {"amount": "9" * 1_000_001}, True, id="huge"),
        ("Send $1.5 million, and $5k later?", {"amount": 1_500_000}, False),
        ("Send €1.200?", {"amount": 1200}, False),
        ("Send 1 200,50 €?", {"amount": 1200.5}, False),
        ("Send ₹1,20,000?", {"amount": 120_000}, False),
        ("Send $0.30?", {"amount": 0.1 + 0.2}, False),
        ("Three, for $30 in all?", {"total": 30, "items": [{"price": 10, "count": 3}]}, False),
        ("Charge £1,250?", {"payments": [{"amount": 1200}, {"amount": 50}]}, False),
        ("Refund $20.50 within 5 days?", {"amount": "$20.5"}, False),
        ("Refund order 17 in full, by March 6?", {"order_id": 17, "by": "2026-03-06", "amount": 20}, False),
        ("Send five hundred dollars?", {"amount": 500}, False),
        ("Book it for $30?", {"guests": 2, "total_bags": 1, "fee": 0}, False),
    ],
)
def test_a_sum_that_is_not_shown_clashes_with_any_price(text, arguments, clashes):
    assert names_another_sum(text, arguments) is clashes
