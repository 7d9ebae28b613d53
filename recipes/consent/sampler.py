"""Draws the values of one exchange, and puts them into words."""

import string
from datetime import date, timedelta
from random import Random
from typing import Any

from icem_guard.reading.consent.values import spellings
from recipes.consent.phrases import FIELD, KINDS, VALUES

# X is a capital, 9 a digit, and * either.
CODES = (
    "X99",
    "X99",
    "X999",
    "******",
    "******",
    "#X9999999",
    "99999",
    "9999",
    "XX-9999",
    "XXX-99999",
    "999",
)


class Sampler(Random):
    """Within an exchange, a field keeps its value and all codes have one shape."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.values: dict[str, Any] = {}
        self.code, self.noun = CODES[0], "request"

    def chance(self, share: float) -> bool:
        return self.random() < share

    def filled(self, template: str, **words: str) -> str:
        def filling(key: str) -> str:
            kind = key.removeprefix("some_")
            return self.said(kind, self.value(key) if kind == key else self.fresh(kind))

        words["noun"] = self.noun
        return FIELD.sub(lambda field: words[field[1]] if field[1] in words else filling(field[1]), template)

    def value(self, key: str) -> Any:
        if key not in self.values:
            self.values[key] = self.fresh(key)
        return self.values[key]

    def another(self, key: str) -> Any:
        while (value := self.fresh(key)) == self.value(key):
            pass
        return value

    def said(self, key: str, value: Any) -> str:
        if key == "amount":
            return self.choice(["${:,}", "${:,.2f}", "£{}", "{} euros", "€{:.2f}"]).format(value)
        if key == "date" and self.chance(0.08):
            return self.choice(["tomorrow", "next Friday", "Monday", "the weekend"])
        return self.choice(spellings(value))

    def fresh(self, key: str) -> Any:
        if key in VALUES["words"]:
            return self.choice(VALUES["words"][key])
        number, draw = self.randint, self.fresh
        match KINDS.get(key, key):
            case "code":
                return self._coded(self.code)
            case "short_code":
                return self._coded(self.choice(["XX999", "XXX999"]))
            case "count":
                return number(1, 9)
            case "person":
                return f"{draw('first_name')} {draw('last_name')}"
            case "amount":
                return self.choice([number(1, 60) * 10, number(5, 3000), number(100, 40_000) / 100])
            case "date" | "date_of_birth":
                return str(date(2025 if key == "date" else 1980, 1, 1) + timedelta(number(0, 700)))
            case "time":
                return f"{number(6, 22):02}:{self.choice(['00', '00', '15', '30', '45'])}"
            case "address":
                return f"{number(1, 400)} {draw('street')}"
            case "email":
                return f"{draw('first_name')}.{draw('last_name')}@example.com".lower()
            case "user_id" | "customer_id":
                return self._coded(self.choice([f"{draw('last_name').lower()}_9999", "cus_******", "99999"]))
            case "payment_id":
                return self._coded(
                    self.choice(["card_9999999", "paypal_999999", "pm_******", "voucher_99999"])
                )
        shapes = {"card": "9999", "phone": "999-999-9999", "version": "9.9.9", "number": "99", "zip": "99999"}
        return self._coded((shapes | {"item_id": "99999999"})[key])

    def _coded(self, shape: str) -> str:
        letters = {
            "X": string.ascii_uppercase,
            "9": string.digits,
            "*": string.ascii_uppercase + string.digits,
        }
        return "".join(self.choice(letters.get(each, each)) for each in shape)
