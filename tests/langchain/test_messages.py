from langchain_core.messages import AIMessage, HumanMessageChunk, SystemMessage, ToolMessage

from icem_guard.langchain.messages import as_said, mark, message_text


def test_only_the_text_of_content_blocks_is_read():
    blocks = [
        "One",
        {"type": "reasoning", "reasoning": "Hm"},
        {"type": "image", "url": "x"},
        {"type": "text", "text": "Two"},
    ]
    assert message_text(AIMessage(blocks)) == "One\nTwo"


def test_a_message_is_known_by_its_speaker_and_a_guards_own_by_its_mark():
    messages = [
        SystemMessage("a"),
        HumanMessageChunk("b"),
        AIMessage("c", response_metadata=mark()),
        ToolMessage("d", tool_call_id="1"),
    ]
    assert list(map(as_said, messages)) == [
        ("system", "a", False),
        ("user", "b", False),
        ("agent", "c", True),
        ("other", "d", False),
    ]
