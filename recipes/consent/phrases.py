"""The written phrases, and the forms of an action's words."""

from pathlib import Path
from typing import Any

import regex
import yaml


def _read(name: str) -> Any:
    return yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_text(encoding="utf-8"))


TRADES, VALUES, AGENT = _read("actions"), _read("values"), _read("agent")
NEAR_MISSES = _read("near_misses")
USER = {kind: [each.strip() for each in line.split("|")] for kind, line in _read("user").items()}
KINDS = {name: kind for kind, names in VALUES["kinds"].items() for name in names}
FIELD = regex.compile(r"\{(\w+)\}")
SUBJECTS = ("booking_id", "order_id", "reservation_id", "policy_number", "ticket_id", "tracking_number")


def in_first_person(do: str) -> str:
    return regex.sub(r"\byou\b", "me", regex.sub(r"\byour\b", "my", do))


def doing(do: str) -> str:
    verb, _, rest = do.partition(" ")
    doubled = verb + verb[-1:] if regex.fullmatch(r"[^aeiou]+[aeiou][pt]|submit|transfer|run", verb) else verb
    return f"{doubled.removesuffix('e')}ing {rest}" if do else ""
