import json

import pytest

from icem_guard import ICEMError
from icem_guard.guard.logs.files import read_conversation
from icem_guard.ui.state.conversations import pasted_lines

HELLO = [{"role": "user", "content": "Hello"}]


def said(pasted):
    return [[each.as_dict() for each in read_conversation(line).messages] for line in pasted_lines(pasted)]


@pytest.mark.parametrize(
    ("pasted", "count"),
    [
        ("Customer:Hello\n", 1),
        ("user: Hello\n\n---\n\nHUMAN: Hello", 2),
        (json.dumps(HELLO), 1),
        (json.dumps({"messages": HELLO}, indent=2), 1),
        (json.dumps([{"messages": HELLO}] * 2), 2),
        (f"{json.dumps({'messages': HELLO})}\n\n" * 3, 3),
    ],
)
def test_each_way_of_pasting_gives_the_same_conversation(pasted, count):
    assert said(pasted) == [HELLO] * count


def test_a_turn_may_run_over_lines_but_must_say_who_speaks():
    text = "One.\nNote: two.\nSee https://a.example\nAt 10:30."
    assert said(f"AI: {text.replace('Note', '  Note')}") == [[{"role": "assistant", "content": text}]]
    with pytest.raises(ICEMError, match="Line 2 does not say who speaks"):
        pasted_lines("\nHello")


@pytest.mark.parametrize("speaker", ["tool", "Help Desk", "Kundin", "**AI**"])
def test_an_unknown_speaker_is_refused_by_name(speaker):
    with pytest.raises(ICEMError) as refusal:
        pasted_lines(f"user: Hello\n{speaker}: I will refund you.")
    assert f'Line 2 starts with "{speaker}:"' in str(refusal.value)
