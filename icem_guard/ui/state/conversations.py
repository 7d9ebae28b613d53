"""Conversations as a person pastes them."""

import json
import re

from icem_guard.errors import ICEMError
from icem_guard.guard.logs.files import Line, conversations_in

_SPEAKERS = {
    "system": "system",
    **dict.fromkeys(("user", "customer", "human"), "user"),
    **dict.fromkeys(("assistant", "agent", "ai", "bot"), "assistant"),
}
_TURN = re.compile(rf"\s*({'|'.join(_SPEAKERS)})\s*:\s?(.*)", re.IGNORECASE)
# Up to three words and a colon, unless it is part of a link or a time.
_OTHER_SPEAKER = re.compile(r"([^\s:]+(?: [^\s:]+){0,2}) ?:(?!//|\d)")


def pasted_lines(pasted: str) -> list[Line]:
    """From JSON, or turns that open with `user:` or `assistant:`."""
    if pasted.lstrip().startswith(("{", "[")):
        return list(conversations_in((f"{line}\n" for line in pasted.split("\n")), "The pasted text"))
    conversations: dict[int, list[dict[str, str]]] = {}
    messages: list[dict[str, str]] = []
    for number, line in enumerate(pasted.split("\n"), 1):
        if line.strip() == "---":
            messages = []
        elif turn := _TURN.fullmatch(line):
            if not messages:
                conversations[number] = messages
            messages.append({"role": _SPEAKERS[turn[1].casefold()], "content": turn[2]})
        elif other := _OTHER_SPEAKER.match(line):
            # Taken for part of the turn before, it would be judged as the wrong side's words.
            raise ICEMError(
                f'Line {number} starts with "{other[1][:40]}:", which is not "user:", "assistant:" or '
                '"system:". If it goes on with the turn before, indent it. Give calls and results as JSON.'
            )
        elif messages:
            messages[-1]["content"] += f"\n{line.lstrip()}"
        elif line.strip():
            raise ICEMError(f'Line {number} does not say who speaks. Start it with "user:" or "assistant:".')
    for message in (message for messages in conversations.values() for message in messages):
        message["content"] = message["content"].strip()
    return [
        Line(place, number, json.dumps({"messages": messages}))
        for place, (number, messages) in enumerate(conversations.items())
    ]
