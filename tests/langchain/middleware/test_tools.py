import pytest
from langchain.agents.middleware import ToolRetryMiddleware
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.types import Command

from icem_guard.langchain import Ask, Block, ICEMMiddleware, Retry, Steer

BAD = "The food was disgusting and inedible."
GOOD = "The food was delicious."
STAGES = pytest.mark.parametrize("on", ["tool_call", "tool_result"])


def guard(model, on, action, **options):
    return ICEMMiddleware(model, on=on, actions={"negative": action}, **options)


@tool
def command(text: str, runtime: ToolRuntime) -> Command:
    """Returns the text in a state update."""
    return Command(update={"messages": [ToolMessage(text, tool_call_id=runtime.tool_call_id)]})


@tool
def several(text: str, runtime: ToolRuntime) -> list:
    """Returns the text in a list of updates."""
    return [Command(update={"messages": [ToolMessage(text, tool_call_id=runtime.tool_call_id)]})]


@tool(return_direct=True)
def direct(text: str) -> str:
    """Returns the text and ends the run."""
    return text


async def test_of_parallel_calls_only_the_blocked_one_does_not_run(critic, talk, calls):
    chat = talk([calls(BAD, GOOD), "Done."], guard(critic, "tool_call", Block("No.")))
    result = await chat.say("Go.")
    assert (chat.ran, chat.history()) == ([GOOD], ["Go.", "", "No.", GOOD, "Done."])
    assert result["messages"][2].status == "error"


@pytest.mark.parametrize("name", ["echo", "command", "several"])
async def test_a_blocked_result_never_reaches_the_model(critic, talk, calls, name):
    turns = [calls(BAD, GOOD, name=name), "Done."]
    chat = talk(turns, guard(critic, "tool_result", Block("No.")), tools=[command, several])
    await chat.say("Go.")
    assert [message.text for message in chat.llm.prompts[1][2:]] == ["No.", GOOD]


@STAGES
@pytest.mark.parametrize("name", ["echo", "command", "several"])
async def test_steer_lets_the_tool_through_and_lasts_for_the_turn(critic, talk, calls, on, name):
    turns = [calls(BAD, name=name), "Done.", "Hi."]
    chat = talk(turns, guard(critic, on, Steer("Be careful.")), tools=[command, several])
    await chat.say("Go.")
    await chat.say("Hello.")
    assert chat.history()[2] == BAD
    assert ["Be careful." in prompt for prompt in chat.system_prompts()] == [False, True, False]


@STAGES
async def test_retries_are_counted_by_model_turn_and_start_again_with_the_user(critic, talk, calls, on):
    turns = [calls(BAD, BAD), calls(BAD), calls(BAD), "Done.", calls(BAD), "Done."]
    chat = talk(turns, guard(critic, on, Retry("Be kind.", times=2, then=Block("No."))))
    await chat.say("Go.")
    answers = [message.text for message in (await chat.say("Again."))["messages"] if message.type == "tool"]
    assert ["bad_food => negative" in answer and "Be kind." in answer for answer in answers] == [
        1,
        1,
        1,
        0,
        1,
    ]
    assert answers[3] == "No."
    assert len(chat.ran) == (0 if on == "tool_call" else 5)


async def test_each_parallel_call_gets_its_own_answer(critic, talk, calls):
    chat = talk([calls(BAD, "Awful, rotten food.", GOOD), "Done."], guard(critic, "tool_call", Ask()))
    pauses = (await chat.say("Go."))["__interrupt__"]
    assert chat.ran == [GOOD]
    await chat.resume({pause.id: pause.value["args"] == {"text": BAD} for pause in pauses})
    assert chat.ran == [GOOD, BAD]
    assert "did not run" in chat.history()[3]


@pytest.mark.parametrize("name", ["echo", "command"])
async def test_asking_about_results_runs_no_tool_twice(critic, talk, calls, name):
    other = "Awful, rotten food."
    chat = talk([calls(BAD, other, name=name), "Done."], guard(critic, "tool_result", Ask()), tools=[command])
    result = await chat.say("Go.")
    assert BAD not in chat.history() and len(chat.llm.prompts) == 1
    for _ in range(2):
        result = await chat.resume(result["__interrupt__"][0].value["text"] == BAD)
    assert sorted(chat.history()[2:4]) == [BAD, "The tool ran, but its result was withheld."]
    assert len(chat.ran) == (2 if name == "echo" else 0)
    assert chat.history()[4:] == ["Done."]


async def test_a_result_that_would_end_the_run_is_asked_about_too(critic, talk, calls):
    chat = talk([calls(BAD, name="direct")], guard(critic, "tool_result", Ask()), tools=[direct])
    assert "__interrupt__" in await chat.say("Go.")
    await chat.resume({"type": "respond", "message": "It was fine."})
    assert chat.history() == ["Go.", "", "It was fine."]


async def test_an_outer_guard_still_judges_an_approved_result(critic, talk_once, calls):
    guards = guard(critic, "tool_result", Block("No.")), guard(critic, "tool_result", Ask())
    chat = talk_once([calls(BAD), "Done."], *guards)
    await chat.say("Go.")
    await chat.resume(True)
    assert (chat.history(), chat.ran) == (["Go.", "", "No.", "Done."], [BAD])


async def test_an_outer_block_keeps_what_an_inner_guard_remembered(critic, talk_once, calls):
    guards = guard(critic, "tool_result", Block()), guard(critic, "tool_call", Steer("Be careful."))
    chat = talk_once([calls(BAD), "Done."], *guards)
    await chat.say("Go.")
    assert "Be careful." in chat.system_prompts()[1]


@pytest.mark.parametrize(
    "block",
    [
        {"type": "search_result", "source": "x", "title": "A", "content": [{"type": "text", "text": BAD}]},
        {"type": "document", "source": {"type": "content", "content": [{"type": "text", "text": BAD}]}},
    ],
)
async def test_a_result_is_read_in_any_kind_of_block(critic, talk_once, calls, block):
    search = tool("search", description="Searches.")(lambda text: [block])
    chat = talk_once(
        [calls("x", name="search"), "Done."], guard(critic, "tool_result", Block("No.")), tools=[search]
    )
    await chat.say("Go.")
    assert chat.history()[2] == "No."


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("error", "seen"), [(BAD, "No."), (GOOD, "failed after 2 attempts")])
async def test_a_tools_error_is_read_before_other_middleware_shows_it(
    critic, talk, calls, order, error, seen
):
    @tool
    def fails(text: str) -> str:
        """Raises the text."""
        raise ValueError(text)

    middleware = [
        ToolRetryMiddleware(max_retries=1, initial_delay=0),
        guard(critic, "tool_result", Block("No.")),
    ]
    chat = talk([calls(error, name="fails"), "Done."], *middleware[::order], tools=[fails])
    await chat.say("Go.")
    assert seen in chat.history()[2]
