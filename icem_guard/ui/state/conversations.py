"""Conversations as a person pastes them, and one of their messages as an example in a guard's file."""

import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import yaml

from icem_guard.errors import ICEMError
from icem_guard.guard.conversation.messages import Message
from icem_guard.guard.logs.files import Line

_SPEAKERS = {
    "user": "user",
    "customer": "user",
    "assistant": "assistant",
    "agent": "assistant",
    "system": "system",
}
_TURN = re.compile(rf"\s*({'|'.join(_SPEAKERS)})\s*:\s?(.*)", re.IGNORECASE)


def pasted_lines(pasted: str) -> list[Line]:
    """From JSON, JSON Lines, or turns that open with `user:` or `assistant:`."""
    if not pasted.strip():
        return []
    if not pasted.lstrip().startswith(("{", "[")):
        found = _spoken(pasted)
    else:
        try:
            whole = json.loads(pasted)
        except (ValueError, RecursionError):
            found = [(number, text) for number, text in enumerate(pasted.split("\n"), 1) if text.strip()]
        else:
            listed = whole if isinstance(whole, list) else [whole]
            several = all(isinstance(each, dict) and "messages" in each for each in listed)
            found = [(1, json.dumps(each)) for each in (listed if several else [{"messages": listed}])]
    return [unscored(Line(conversation, number, text)) for conversation, (number, text) in enumerate(found)]


def unscored(line: Line) -> Line:
    """In an audit log, `concepts` has the scores of the time, which would stand in for reading the text."""
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line.text), dict) and record.keys() >= {"guard", "fingerprint"}:
            return line._replace(text=json.dumps({**record, "concepts": record.get("given")}))
    return line


def _spoken(pasted: str) -> list[tuple[int, str]]:
    conversations: dict[int, list[dict[str, str]]] = {}
    messages: list[dict[str, str]] = []
    for number, line in enumerate(pasted.split("\n"), 1):
        if line.strip() == "---":
            messages = []
        elif turn := _TURN.fullmatch(line):
            if not messages:
                conversations[number] = messages
            messages.append({"role": _SPEAKERS[turn[1].casefold()], "content": turn[2]})
        elif messages:
            messages[-1]["content"] += f"\n{line}"
        elif line.strip():
            raise ICEMError(f'Line {number} does not say who speaks. Start it with "user:" or "assistant:".')
    for message in (message for messages in conversations.values() for message in messages):
        message["content"] = message["content"].strip()
    return [(number, json.dumps({"messages": messages})) for number, messages in conversations.items()]


class _Quoting(yaml.SafeDumper):
    """A guard reads a bare 1e3 as a number, which PyYAML would not think to quote."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        bare = re.fullmatch(r"[a-z_]+", data)
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=None if bare else '"')

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Quoting.add_representer(str, _Quoting.represent_str)


def with_example(
    guard: str, messages: Sequence[Message], given: Mapping[str, bool], expect: Sequence[str]
) -> str:
    """The file with one more example. What was there stays as it was written, comments included."""
    example = {"messages": list(map(_written, messages)), **({"concepts": dict(given)} if given else {})}
    item = yaml.dump([example], Dumper=_Quoting, sort_keys=False, allow_unicode=True, width=2**31)
    item += f"  expect: {json.dumps(list(expect), ensure_ascii=False)}\n"
    document = yaml.compose(guard, yaml.BaseLoader)
    assert isinstance(document, yaml.MappingNode)
    key, listed = next((pair for pair in document.value if pair[0].value == "examples"), (None, None))
    is_block = isinstance(listed, yaml.SequenceNode) and not listed.flow_style
    if document.flow_style or (isinstance(listed, yaml.SequenceNode) and listed.value and not is_block):
        raise ICEMError(
            "The page can add only to examples that are listed one under another, each after a dash."
        )
    margin = " " * document.start_mark.column
    if key is None or listed is None:
        start = end = document.end_mark.index
        added = f"\n{margin}examples:\n{textwrap.indent(item, margin + '  ')}"
    elif is_block:
        end = listed.end_mark.index
        # The list's end is where the next key starts. Comments and blank lines above that belong to the key.
        start = end = len(re.sub(r"(\n[ \t]*(#.*)?)*\Z", "", guard[:end]))
        added = "\n" + textwrap.indent(item, " " * listed.start_mark.column).rstrip("\n")
    else:
        start, end = key.end_mark.index, listed.end_mark.index
        added = ":\n" + textwrap.indent(item, margin + "  ").rstrip("\n")
    return guard[:start] + added + guard[end:]


def _written(message: Message) -> dict[str, Any]:
    calls = [
        {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
        for call in message.calls
    ]
    fields = {"tool_calls": calls, "tool_call_id": message.call_id, "name": message.tool}
    fields |= {"status": "error" if message.failed else None}
    known = {key: value for key, value in fields.items() if value not in (None, [])}
    return {"role": message.role, "content": message.text, **known}
