"""Small conversations, written as an OpenAI client would."""

import json
from textwrap import dedent

CARD = "4111 1111 1111 1111"
CARD_PATTERN = r"'\b(?:\d[ -]?){12,15}\d\b'"


def user(text):
    return {"role": "user", "content": text}


def agent(text=None, *calls):
    return {"role": "assistant", "content": text, **({"tool_calls": list(calls)} if calls else {})}


def call(name, id="a", **arguments):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def result(text="Done", id="a", **fields):
    return {"role": "tool", "tool_call_id": id, "content": text, **fields}


def labels(ruling):
    return [finding.label for finding in ruling.findings]


def write_guard(folder, text):
    path = folder / "shop.yaml"
    path.write_text(dedent(text).lstrip("\n").replace("CARD_PATTERN", CARD_PATTERN), encoding="utf-8")
    return path
