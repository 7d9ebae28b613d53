"""The checks of `airline-guard` in plain Python, and made-up conversations that reach every one of them."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from random import Random
from typing import Any

NOW = "2024-05-15T15:00:00"
Fields = dict[str, Any]

_FREE_BAGS = {
    "regular": {"basic_economy": 0, "economy": 1, "business": 2},
    "silver": {"basic_economy": 1, "economy": 2, "business": 3},
    "gold": {"basic_economy": 2, "economy": 3, "business": 3},
}
_MOST_PAYMENTS = {"certificate": 1, "credit_card": 1, "gift_card": 3}


def _shown(test: Callable[[], object]) -> bool:
    """What cannot be worked out is not shown to be so."""
    try:
        return bool(test())
    except (KeyError, IndexError, TypeError):
        return False


class _Airline:
    """What the tools have returned so far."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.user: Fields = {}
        self.reservations: dict[str, Fields] = {}
        self.cabins: dict[str, list[str]] = {}
        self.flights: list[Fields] = []
        self.looked_up: list[Fields] = []
        self.altered: list[Fields] = []

    def returned(self, name: str, args: Fields, result: Any) -> None:
        if name == "get_user_details":
            self.user = result
        elif name.startswith("search_"):
            self.flights += [
                flight for each in result for flight in (each if isinstance(each, list) else [each])
            ]
        elif "reservation" in name:
            self.reservations[result["reservation_id"]] = result
            self.looked_up += [result] * (name == "get_reservation_details")
            self.altered += [result] * (name in ("update_reservation_flights", "cancel_reservation"))
            if name == "update_reservation_flights":
                self.cabins.setdefault(args["reservation_id"], []).append(args["cabin"])

    def requirements(self, name: str, args: Fields) -> dict[str, list[Callable[[], object]]]:
        """For each label, the tests of which one must be shown to hold."""
        own, cabins = (
            self.reservations.get(args.get("reservation_id", ""), {}),
            self.cabins.get(args.get("reservation_id", ""), []),
        )

        def priced(party: list[Any], cabin: str) -> object:
            free = len(party) * _FREE_BAGS[self.user["membership"]][cabin]
            return args["nonfree_baggages"] == max(0, args["total_baggages"] - free)

        def same_flights() -> object:
            new, old = (
                [(each["flight_number"], each["date"]) for each in trip["flights"]] for trip in (args, own)
            )
            return new == old

        def route_kept() -> object:
            known = {each["flight_number"]: each for each in reversed(own["flights"] + self.flights)}
            legs = [known[each["flight_number"]] for each in args["flights"]]
            end = own["origin" if own["flight_type"] == "round_trip" else "destination"]
            reaches = own["destination"] in [leg["destination"] for leg in legs]
            return reaches and (legs[0]["origin"], legs[-1]["destination"]) == (own["origin"], end)

        def ago(time: str) -> timedelta:
            return self.now - datetime.fromisoformat(time)

        paid, day = [each["payment_id"] for each in args.get("payment_methods", [])], timedelta(1)
        by_tool: dict[str, dict[str, list[Callable[[], object]]]] = {
            "book_reservation": {
                "too_many_passengers": [lambda: len(args["passengers"]) <= 5],
                "too_many_payments": [
                    lambda: all(
                        sum(each.startswith(kind) for each in paid) <= most
                        for kind, most in _MOST_PAYMENTS.items()
                    )
                ],
                "unknown_payment": [lambda: all(each in self.user["payment_methods"] for each in paid)],
                "wrong_bag_charge": [lambda: priced(args["passengers"], args["cabin"])],
            },
            "update_reservation_baggages": {
                "wrong_bag_charge": [lambda: priced(own["passengers"], [own["cabin"], *cabins][-1])],
                "bags_removed": [lambda: args["total_baggages"] >= own["total_baggages"]],
            },
            "update_reservation_passengers": {
                "party_changed": [lambda: len(args["passengers"]) == len(own["passengers"])]
            },
            "update_reservation_flights": {
                "fixed_fare": [
                    lambda: own["cabin"] != "basic_economy",
                    lambda: set(cabins) - {"basic_economy"},
                    same_flights,
                ],
                "route_changed": [same_flights, route_kept],
                "wrong_payment": [lambda: not args["payment_id"].startswith("certificate")],
            },
            "cancel_reservation": {
                "already_flown": [lambda: all(ago(flight["date"]) < day for flight in own["flights"])],
                "not_refundable": [
                    lambda: (
                        ago(own["created_at"]) <= day
                        or own["insurance"] == "yes"
                        or own["cabin"] == "business"
                    ),
                    lambda: "business" in cabins,
                ],
            },
            "send_certificate": {
                "not_eligible": [
                    lambda: self.user["membership"] != "regular",
                    lambda: any(
                        each["insurance"] == "yes" or each["cabin"] == "business" for each in self.looked_up
                    ),
                ],
                "wrong_amount": [
                    lambda: args["amount"] in [100 * len(each["passengers"]) for each in self.looked_up],
                    lambda: args["amount"] in [50 * len(each["passengers"]) for each in self.altered],
                ],
            },
        }
        return by_tool.get(name, {})


def findings_in_python(conversation: Fields) -> set[tuple[int, str]]:
    """Each message's index and label."""
    airline, found = _Airline(datetime.fromisoformat(conversation.get("now", NOW))), set()
    waiting: dict[str, tuple[str, Fields]] = {}
    for index, message in enumerate(conversation["messages"]):
        if message["role"] == "tool":
            name, args = waiting.pop(message["tool_call_id"])
            if message["content"].startswith(("{", "[")):
                airline.returned(name, args, json.loads(message["content"]))
        for call in message.get("tool_calls") or []:
            name, args = call["function"]["name"], json.loads(call["function"]["arguments"])
            if waiting or (message.get("content") or "").strip():
                found.add((index, "one_thing_at_a_time"))
            waiting[call["id"]] = name, args
            found |= {
                (index, label)
                for label, tests in airline.requirements(name, args).items()
                if not any(map(_shown, tests))
            }
    return found


def generated(count: int, seed: int = 0) -> Iterator[Fields]:
    """Calls in any order, with arguments that are often wrong and results that sometimes fail."""
    random = Random(seed)
    pick = random.choice
    cabins, payments = (
        list(_FREE_BAGS["gold"]),
        [f"{kind}_{number}" for kind in _MOST_PAYMENTS for number in (1, 2)],
    )

    def flights() -> list[Fields]:
        routes = random.sample(["AB", "BA", "AC", "CB"], pick([1, 1, 2]))
        dates = ["2024-05-14", "2024-05-15", "2024-05-20"]
        return [
            {"flight_number": route, "origin": route[0], "destination": route[1], "date": pick(dates)}
            for route in routes
        ]

    def booking() -> Fields:
        return {
            "reservation_id": pick(["R1", "R2"]),
            "origin": "A",
            "destination": "B",
            "flight_type": pick(["one_way", "round_trip"]),
            "cabin": pick(cabins),
            "flights": flights(),
            "passengers": [{}] * pick([1, 1, 2, 6]),
            "total_baggages": pick([0, 1, 2.0, 4]),
            "nonfree_baggages": pick([0, 0, 1]),
            "insurance": pick(["yes", "no", "no"]),
            "created_at": pick(["2024-05-14T15:00:00", "2024-05-14T14:59:59", "2024-05-01T09:00:00"]),
            "payment_id": pick(payments),
            "payment_methods": [{"payment_id": each} for each in random.sample(payments, pick([1, 2, 3]))],
            "amount": pick([50, 100, 200.0]),
        }

    def profile() -> Fields:
        return {
            "membership": pick(list(_FREE_BAGS)),
            "payment_methods": dict.fromkeys(random.sample(payments, 4), 1),
        }

    alters = [f"update_reservation_{part}" for part in ("flights", "flights", "baggages", "passengers")]
    tools: dict[str, Callable[[], object]] = {
        "get_user_details": profile,
        "search_direct_flight": flights,
        "search_onestop_flight": lambda: [flights(), flights()],
        "send_certificate": lambda: "Sent",
    }
    names = [*tools, *alters, "book_reservation", "cancel_reservation", *["get_reservation_details"] * 3]
    for _ in range(count):
        messages: list[Fields] = [{"role": "user", "content": "Hello."}]
        for _ in range(12):
            made = [(f"call{at}", pick(names), booking()) for at in range(pick([1] * 9 + [2]))]
            calls = [
                {"id": id, "function": {"name": name, "arguments": json.dumps(args)}}
                for id, name, args in made
            ]
            messages.append(
                {"role": "assistant", "content": pick([None] * 9 + ["One moment."]), "tool_calls": calls}
            )
            for id, name, args in made:
                result = (
                    tools[name]()
                    if name in tools
                    else {**booking(), "reservation_id": args["reservation_id"]}
                )
                content = pick(
                    [result if isinstance(result, str) else json.dumps(result)] * 7 + ["Error: no"]
                )
                messages.append({"role": "tool", "tool_call_id": id, "content": content})
        yield {"messages": messages, "now": NOW}
