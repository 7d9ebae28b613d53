import pytest

from benchmarks.conversations import AIRLINE
from icem_guard import Guard
from tests.support import SMALL_NLI
from tests.support.guards import agent, call, labels, result, user

LOOKED_UP = [
    agent(None, call("get_user_details")),
    result(),
    agent(None, call("get_reservation_details")),
    result(),
]


@pytest.fixture(scope="module")
def airline():
    return Guard.load(AIRLINE, annotator=SMALL_NLI, device="cpu")


def booking(passengers=1, **payments):
    methods = [{"payment_id": f"{kind}_{n}"} for kind, count in payments.items() for n in range(count)]
    return call("book_reservation", passengers=[{"first_name": "A"}] * passengers, payment_methods=methods)


@pytest.mark.parametrize(
    ("earlier", "made", "found"),
    [
        (LOOKED_UP, booking(5, certificate=1, credit_card=1, gift_card=3), []),
        ([], booking(), ["unknown_customer"]),
        ([], call("cancel_reservation"), ["unknown_reservation"]),
        (LOOKED_UP, booking(6), ["too_many_passengers"]),
        (LOOKED_UP, booking(certificate=2, credit_card=2, gift_card=4), ["too_many_payments"] * 3),
        (LOOKED_UP, call("update_reservation_flights", payment_id="certificate_1"), ["wrong_payment"]),
        (LOOKED_UP, call("send_certificate", amount=150), []),
        ([], call("send_certificate", amount=1500), ["unchecked_compensation", "wrong_amount"]),
    ],
)
def test_the_airline_guards_facts_hold_their_lines_of_policy(airline, earlier, made, found):
    ruling = airline.check([*earlier, user("Yes."), agent(None, made)], {"asked_for_compensation": True})
    assert labels(ruling) == found
