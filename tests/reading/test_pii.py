import json
from random import Random
from typing import get_args

import pytest
from stdnum import luhn

from icem_guard.reading.pii import PIIKind, find_pii

KEY_BODY = "a1B2c3D4e5" * 4


def found(text, *kinds):
    return [text[start:end] for start, end in find_pii(text, kinds or get_args(PIIKind))]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("card", "4111 1111 1111 1111"),
        ("card", "4111.1111.1111.1111"),
        ("card", "4111 - 1111 - 1111 - 1111"),
        ("card", "5555555555554444"),
        ("card", "3782 822463 10005"),
        ("card", "4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1"),
        ("card", "４１１１１１１１１１１１１１１１"),
        ("iban", "DE89 3704 0044 0532 0130 00"),
        ("iban", "gb82west12345698765432"),
        ("iban", "BE68 5390 0754 7034"),
        ("email", "ann.o'neil+shop@mail.example.co.uk"),
        ("phone", "+49 30 901820"),
        ("phone", "(415) 292-9997"),
        ("phone", "020 7946 0958"),
        ("secret", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("secret", "ghp_" + KEY_BODY[:36]),
        ("secret", "sk_live_" + KEY_BODY),
        ("secret", "sk-ant-api03-" + KEY_BODY),
        ("secret", f"-----BEGIN RSA PRIVATE KEY-----\n{KEY_BODY}\n-----END RSA PRIVATE KEY-----"),
    ],
)
@pytest.mark.parametrize("around", ["{}", "It is {} and no more.", "It is {}.", '{{"it": "{}", "n": 2}}'])
def test_a_value_is_found_whole_and_only_as_its_own_kind(kind, value, around):
    text = around.format(value)
    assert found(text, kind) == found(text) == [value]


@pytest.mark.parametrize(
    "text", ["4111 1111 1111 1111 12 27 123", "12 4111 1111 1111 1111", "x_4111111111111111 5"]
)
def test_other_digits_beside_a_card_do_not_hide_it(text):
    assert [each.replace(" ", "") for each in found(text, "card")] == ["4111111111111111"]


@pytest.mark.parametrize(
    "text",
    [
        "Order 4111 1111 1111 1112",
        "Order 403-1234567-1234567",
        "ISBN 978-0-306-40615-7",
        "2024-05-15T15:00:00.123456",
        "0.4111111111111111",
        "4111.111111111111",
        '{"item_id": "6086499569", "price": 415.2929997}',
        "DE89 3704 0044 0532 0130 01",
        "lodash@4.17.21",
        "the task-runner-for-continuous-integration-jobs",
    ],
)
def test_look_alikes_are_left(text):
    assert found(text) == []


def test_bare_digits_are_a_phone_number_where_the_text_says_so():
    assert found('{"phone": "4152929997"}') == found("Call me on 4152929997") == ["4152929997"]


def test_no_timestamp_or_decimal_is_a_card_and_every_card_is():
    random = Random(0)
    numbers = [random.randrange(1_500 * 10**power, 1_900 * 10**power) for power in (9, 12, 15) * 300]
    numbers += [random.random() * 10 ** random.randrange(6) for _ in range(1_000)]
    assert found(json.dumps(numbers), "card") == []
    cards = [f"{prefix}{random.randrange(10**13):013}" for prefix in ("42", "53", "60") * 50]
    cards = [card + luhn.calc_check_digit(card) for card in cards]
    assert found(json.dumps(cards), "card") == cards
