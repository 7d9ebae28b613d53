from langchain_core.messages import AIMessage, ChatMessage, HumanMessageChunk, SystemMessage, ToolMessage

from icem_guard.guard.messages import read_messages
from icem_guard.guard.texts import Edit
from icem_guard.langchain.messages import mark, message_text, redacted

BLOCKS = [
    "One",
    {"type": "reasoning", "reasoning": "Hm"},
    {"type": "tool_use", "id": "1", "name": "pay", "input": {"to": "me"}},
    {"type": "image", "url": "x"},
    {"type": "text", "text": "Two"},
]


def test_a_models_reasoning_calls_and_images_are_not_its_words():
    assert message_text(AIMessage(BLOCKS)) == "One\nTwo"


def test_redaction_keeps_the_other_blocks():
    (message,) = redacted([AIMessage(BLOCKS)], [Edit(5, 7, "X")])
    assert message.content == [*BLOCKS[:-1], {"type": "text", "text": "TX"}]


def test_a_message_is_known_by_its_role_and_a_guards_own_by_its_mark():
    messages = [
        SystemMessage("a"),
        HumanMessageChunk("b"),
        AIMessage("c", response_metadata=mark()),
        ToolMessage("d", tool_call_id="1"),
        ChatMessage("e", role="user"),
    ]
    assert [message[:3] for message in read_messages(messages)] == [
        ("system", "a", False),
        ("user", "b", False),
        ("assistant", "c", True),
        ("tool", "d", False),
        ("user", "e", False),
    ]
