"""Varies a call as real tools do: in its name, its arguments' names and what else it carries."""

from typing import Any

from recipes.consent.phrases import KINDS, VALUES
from recipes.consent.sampler import Sampler

_CHANGING = ("change", "edit", "add", "reschedule", "extend", "move", "switch", "rebook")


def as_called(draw: Sampler, tool: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    named = {
        draw.choice(VALUES["aliases"][key]) if key in VALUES["aliases"] and draw.chance(0.35) else key: value
        for key, value in arguments.items()
    }
    for key in draw.sample(VALUES["unspoken"], draw.choice([0, 0, 0, 0, 1, 1, 2, 3, 6])):
        if key not in arguments and key not in draw.values:
            named.setdefault(key, draw.fresh(key))
    if "service_number" in arguments and draw.chance(0.4):  # The leg that stays as it was.
        named["legs"] = [{key: draw.fresh(key) for key in ("service_number", "date")}]
    return tool, named


def renamed(draw: Sampler, tool: str) -> str:
    verb, _, rest = tool.partition("_")
    if verb in _CHANGING and draw.chance(0.3):
        verb = draw.choice(["update", "modify"])
        tool = f"{verb}_{draw.choice(VALUES['records'])}_{rest}"
    elif verb in ("book", "cancel", "update", "modify", "reserve", "delete") and draw.chance(0.3):
        tool = f"{verb}_{draw.choice(VALUES['records'])}"
    return (
        f"{tool}_{draw.choice(VALUES['parts'])}"
        if verb in ("update", "modify") and draw.chance(0.3)
        else tool
    )


def repeated_record(draw: Sampler) -> dict[str, Any]:
    """What a large call repeats of the thing that it changes."""
    some = draw.sample(VALUES["repeated"], draw.randint(3, 11))
    free = [key for key in some if KINDS.get(key) != "code" or not codes_in(draw.values)]
    return {"record": [{key: draw.fresh(key)} for key in free]}


def codes_in(arguments: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in arguments.items() if KINDS.get(key) == "code"}
