import pytest
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk

from icem_guard import Guard, ICEMError
from icem_guard.langchain import ICEMMiddleware
from tests.support.guards import CARD, user, write_guard

SHOP = """
concepts:
  promise: {of: reply, pattern: refund}
  card: {of: reply, pattern: CARD_PATTERN}
rules:
  - {rule: promise => empty, on: reply, retry: Offer a review., then: {block: A colleague will reply.}}
  - {rule: card => leak, on: reply, redact: X}
"""


@pytest.fixture
def by_sentence(tmp_path):
    return ICEMMiddleware(write_guard(tmp_path, SHOP), stream="sentences")


async def streamed(chat):
    """The model's messages, as a user's screen gets them."""
    given = {"messages": [user("Well?")]}, chat.config()
    if chat.asynchronous:
        parts = [part async for part in chat.agent.astream(*given, stream_mode="messages")]
    else:
        parts = list(chat.agent.stream(*given, stream_mode="messages"))
    return [message for message, _ in parts if isinstance(message, AIMessage)]


@pytest.mark.parametrize(
    ("turns", "sent"),
    [
        (["Hello. Dr. Lee has it! Bye."], ["Hello. ", "Dr. Lee has it! ", "Bye."]),
        ([f"Hello. It is {CARD} now. Bye."], ["Hello. ", "It is X now. ", "Bye."]),
        (["Hello. I will refund you. Bye."], ["Hello. ", "A colleague will reply."]),
        (["Hello. I will refund you."], ["Hello. ", "A colleague will reply."]),
        (["I will refund you. Bye.", "Sorry. We will look."], ["Sorry. ", "We will look."]),
        (["Hello."], ["Hello."]),
        (["Hello. **Note:** I will refund you. Bye."], ["Hello. ", "A colleague will reply."]),
        (["Hi. **Good news. I will refund you.** Bye."], ["Hi. ", "A colleague will reply."]),
        (["**Hi. Ann here.** Bye."], ["**Hi. Ann here.** ", "Bye."]),
    ],
)
async def test_sentences_go_out_as_they_pass_and_the_history_is_what_was_sent(by_sentence, talk, turns, sent):
    chat = talk(turns, by_sentence)
    parts = [message.text for message in await streamed(chat)]
    assert [*parts[:-1], parts[-1].strip()] == sent
    assert chat.history()[-1] == "".join(sent)
    assert "refund" not in chat.everything_saved()


def test_a_sentence_is_out_before_the_model_has_finished(by_sentence, talk_once, monkeypatch):
    chat, order = talk_once(["One is here. Two is here. Three."], by_sentence), []
    write = type(chat.llm)._stream

    def noted(*given, **options):
        for chunk in write(*given, **options):
            order.append(chunk.text)
            yield chunk

    monkeypatch.setattr(type(chat.llm), "_stream", noted)
    monkeypatch.setattr(
        "icem_guard.langchain.middleware.sentences.push_message", lambda *given, **_: order.append("sent")
    )
    list(chat.agent.stream({"messages": [user("Well?")]}, chat.config(), stream_mode="messages"))
    assert order[:6] == ["One ", "is ", "here. ", "Two ", "sent", "is "]


async def test_calls_beside_the_text_are_streamed_and_run(by_sentence, talk_once, calls):
    chat = talk_once([calls("x", content="One moment. I will look."), "Done."], by_sentence)
    first, last, _ = await streamed(chat)
    assert (first + last).tool_calls[0]["args"] == {"text": "x"} and chat.ran == ["x"]


async def test_with_nobody_listening_a_reply_can_still_be_written_again(by_sentence, talk_once):
    chat = talk_once(["Hello. I will refund you.", "Sorry."], by_sentence)
    await chat.say("Well?")
    assert chat.history() == ["Well?", "Sorry."]


@pytest.mark.parametrize("order", [1, -1])
async def test_nothing_is_released_past_another_reply_guard(by_sentence, talk_once, tmp_path, order):
    other = write_guard(tmp_path, "name: other" + SHOP.replace("refund", "Bye"))
    chat = talk_once(["Hello. So. Bye.", "Hi. Yes."], *[by_sentence, ICEMMiddleware(other)][::order])
    assert "".join(message.text for message in await streamed(chat)).strip() == "Hi. Yes."


def test_what_needs_the_whole_reply_is_refused(critic, tmp_path):
    guard = Guard.load(write_guard(tmp_path, SHOP.replace("promise =>", "~promise =>")))
    with pytest.raises(ICEMError, match=r"line 5: .*known only when the reply has ended"):
        ICEMMiddleware(guard, stream="sentences")
    with pytest.raises(ICEMError, match="needs a Guard"):
        ICEMMiddleware(critic, stream="sentences")


def test_a_calls_streamed_arguments_are_not_sent_as_text(by_sentence, talk_once, monkeypatch):
    def as_claude(*given, **options):
        text = [{"type": "text", "text": words, "index": 0} for words in ("One moment. ", "I will look.")]
        use = {"type": "tool_use", "id": "a", "name": "echo", "input": {}, "index": 1}
        delta = {"type": "input_json_delta", "partial_json": '{"text": "Hidden. Words. Here."}', "index": 1}
        for block in [*text, use, delta]:
            yield ChatGenerationChunk(message=AIMessageChunk([block]))

    chat = talk_once([], by_sentence)
    monkeypatch.setattr(type(chat.llm), "_stream", as_claude)
    parts = chat.agent.stream({"messages": [user("Well?")]}, chat.config(), stream_mode="messages")
    assert [message.text for message, _ in parts] == ["One moment. ", "I will look."]
