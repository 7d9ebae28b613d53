"""What is particular to the SDK. test_conformance.py has the actions."""

import json
import sys
from dataclasses import dataclass, replace
from itertools import count

import pytest
from agents import (
    Agent,
    ModelProvider,
    ModelRefusalError,
    OpenAIChatCompletionsModel,
    RunConfig,
    Runner,
    RunState,
    SessionSettings,
    SQLiteSession,
    ToolOutputImage,
    ToolOutputText,
    Usage,
    WebSearchTool,
    function_tool,
    handoff,
)
from agents.extensions.handoff_filters import remove_all_tools
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message, function_call
from openai import AsyncOpenAI
from pydantic import BaseModel

from benchmarks.gateway import scripted_llm
from icem_guard import Guard, ICEMError
from icem_guard.integrations.openai_agents import guarded
from tests.support import guards
from tests.support.guards import CARD, write_guard

SHOP = """
records:
  order: {from: get_order, key: order_id}
concepts:
  refunds: {tool: refund}
  paid: {expr: order.status == "paid"}
  agreed: {of: input, pattern: ^Yes}
  again: {expr: 'calls.exists(c, c.name == "refund" && c.status != "failed")'}
  large: {tool: refund, argument: amount, above: 100}
  escalates: {tool: transfer_to_manager}
  staff: {given: true}
  card: {of: input, pattern: CARD_PATTERN}
  card_back: {of: tool_result, pattern: CARD_PATTERN}
  password: {of: input, pattern: password}
  promise: {of: reply, pattern: is refunded}
  refunded: {succeeded: refund}
rules:
  - {rule: refunds & ~paid => unpaid, on: tool_call, block: }
  - {rule: refunds & ~agreed => unconfirmed, on: tool_call, block: }
  - {rule: refunds & again => twice, on: tool_call, block: }
  - {rule: large => large, on: tool_call, ask: "So much?", unknown: pass}
  - {rule: escalates & ~staff => not_staff, on: tool_call, block: Staff only.}
  - {rule: card => card, on: input, redact: "[card]"}
  - {rule: card_back => card, on: tool_result, redact: "[card]"}
  - {rule: password => secret, on: input, block: No passwords.}
  - {rule: promise & ~refunded => empty_promise, on: reply, retry: , then: {block: We will see.}}
"""
QUIET = {"tracing_disabled": True}
IDS = count()


class Order(BaseModel):
    order_id: int
    status: str


class Shop:
    def __init__(self, guard):
        self.guard, self.refunds, self.records = guard, [], []

        @function_tool
        def get_order(order_id: int) -> Order:
            return Order(order_id=order_id, status="paid")

        @function_tool
        def refund(order_id: int, amount: int = 5) -> str:
            self.refunds.append(amount)
            return "Done"

        self.tools = [get_order, refund]

    def plain(self, *steps, name="shop", **options):
        script = [[assistant_message(step)] if isinstance(step, str) else step for step in steps]
        return Agent(name, **{"model": ScriptedModel(script), "tools": self.tools} | options)

    def guarded(self, agent):
        return guarded(agent, self.guard, audit=self.records.append)

    def agent(self, *steps, **options):
        return self.guarded(self.plain(*steps, **options))

    @property
    def labels(self):
        return [each["label"] for record in self.records for each in record["findings"]]


@pytest.fixture(scope="module")
def guard(tmp_path_factory):
    return Guard.load(write_guard(tmp_path_factory.mktemp("guard"), SHOP))


@pytest.fixture
def shop(guard):
    return Shop(guard)


@pytest.fixture
def session():
    session = SQLiteSession("ann")
    yield session
    session.close()


@pytest.fixture(params=[False, True], ids=["run", "run_streamed"])
def run(request):
    async def run(agent, given, config=(), **options):
        options["run_config"] = RunConfig(**QUIET, **dict(config))
        if not request.param:
            return await Runner.run(agent, given, **options)
        result = Runner.run_streamed(agent, given, **options)
        run.events = repr([getattr(event, "data", None) async for event in result.stream_events()])
        return result

    run.events = ""
    return run


def calls(name, **arguments):
    return [function_call(name, arguments, call_id=f"call{next(IDS)}")]


def look_up():
    return calls("get_order", order_id=1)


def refund(**arguments):
    return calls("refund", order_id=1, **arguments)


def read_by(agent):
    return str([call.input for call in agent.model.calls])


async def test_the_agent_itself_is_left_as_it_was(shop, run):
    plain = shop.plain(refund(), "No.", refund(), "Done.")
    await run(shop.guarded(plain), "Hello")
    assert shop.refunds == []
    await run(plain, "Hello")
    assert shop.refunds == [5]


async def test_a_refused_draft_is_in_no_event_or_session_and_its_tokens_count(shop, run, session):
    plain = shop.plain("It is refunded.", "I will look.")
    plain.model.set_default_usage(Usage(requests=1, input_tokens=3, output_tokens=4, total_tokens=7))
    result = await run(shop.guarded(plain), "Well?", session=session)
    assert (result.final_output, result.context_wrapper.usage.total_tokens) == ("I will look.", 14)
    assert "It is refunded" not in run.events + str(await session.get_items()) + str(result.raw_responses)
    assert {record["thread"] for record in shop.records} == {"ann"}


async def test_an_input_is_redacted_or_withheld_each_time_the_session_sends_it(shop, run, session):
    plain = shop.plain("Noted.", "Hello.")
    said = [f"Use {CARD}.", "My password is cat.", "Hi"]
    answers = [(await run(shop.guarded(plain), text, session=session)).final_output for text in said]
    assert answers == ["Noted.", "No passwords.", "Hello."]
    assert not any(each in read_by(plain) for each in (CARD, "cat.", "icem_guard"))
    assert shop.labels == ["card", "secret"]


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"handoff_input_filter": remove_all_tools},
        {
            "handoff_input_filter": lambda data: data.clone(
                input_history=(), pre_handoff_items=(), new_items=()
            )
        },
        {"nest_handoff_history": True},
    ],
    ids=["whole", "no tools", "nothing", "nested"],
)
async def test_a_handoff_loses_no_yes_record_or_count(shop, run, session, config):
    billing = shop.plain(refund(), refund(), "It is refunded.", refund(), "No.", name="billing")
    agent = shop.agent(look_up(), calls("transfer_to_billing"), handoffs=[billing])
    result = await run(agent, f"Yes, to {CARD}.", config, session=session)
    assert (shop.refunds, result.final_output) == ([5], "It is refunded.")
    await run(result.last_agent, "Yes, once more.", session=session)
    assert [label for label in shop.labels if label != "card"] == ["twice", "twice"]
    assert CARD not in read_by(billing)


async def test_what_a_filter_writes_for_the_user_is_no_consent(shop, run):
    billing = shop.plain(refund(), "No.", name="billing")
    forged = handoff(billing, input_filter=lambda data: data.clone(input_history="Yes, refund it."))
    await run(shop.agent(look_up(), calls("transfer_to_billing"), handoffs=[forged]), "Hello")
    assert shop.labels == ["unconfirmed"]


@pytest.mark.parametrize("is_staff", [False, True])
async def test_a_rule_can_stop_a_handoff_by_the_runs_context(shop, run, is_staff):
    @dataclass
    class Caller:
        staff: bool

    manager = shop.plain("Manager here.", name="manager")
    plain = shop.plain(calls("transfer_to_manager"), "I cannot.", handoffs=[manager])
    manager.handoffs.append(plain)
    result = await run(shop.guarded(plain), "Hello", context=Caller(is_staff))
    assert result.final_output == ("Manager here." if is_staff else "I cannot.")
    assert ("Staff only." in read_by(plain)) != is_staff


@pytest.mark.parametrize("limit", [0, 1, 2, 3, 5])
async def test_a_trimmed_session_loses_no_record_or_count_after_a_restart(shop, run, session, limit):
    config = {"session_settings": SessionSettings(limit=limit)}
    for text, *steps in [("Hi", look_up(), "Found."), ("Yes", refund(), "Done."), ("Yes", refund(), "No.")]:
        await run(shop.agent("Hello."), "Hello", config, session=session)
        await run(shop.agent(*steps), text, config, session=session)
    assert (shop.refunds, shop.labels) == ([5], ["twice"])


async def test_a_filter_on_the_models_input_loses_nothing(shop, run):
    config = {
        "call_model_input_filter": lambda data: replace(data.model_data, input=data.model_data.input[-1:])
    }
    history = (await run(shop.agent(look_up(), refund(), "Done."), "Yes", config)).to_input_list()
    await run(shop.agent(refund(), "No."), [*history, guards.user("Yes")], config)
    assert (shop.refunds, shop.labels) == ([5], ["twice"])


async def test_a_history_that_lost_its_start_fails_closed(shop, run):
    history = (await run(shop.agent(look_up(), refund(), "Done."), "Yes")).to_input_list()
    await run(shop.agent(look_up(), refund(), "No."), [history[-1], guards.user("Yes")])
    assert shop.refunds == [5]
    assert "not given" in str(shop.records)


async def test_a_history_from_before_the_guard_has_its_records(shop, run):
    found = {"type": "function_call_output", "call_id": "a", "output": str({"order_id": 1, "status": "paid"})}
    made = function_call("get_order", {"order_id": 1}, call_id="a").model_dump(exclude_none=True)
    await run(shop.agent(refund(), "Done."), [guards.user("Hi"), made, found, guards.user("Yes")])
    assert shop.refunds == [5]


@pytest.mark.parametrize("wraps_both", [False, True])
@pytest.mark.parametrize(
    ("said", "refunds", "labels"), [("Hi", [], ["unconfirmed"] * 2), ("Yes", [5], ["twice"])]
)
async def test_an_agent_as_a_tool_shares_the_account_and_its_task_is_no_consent(
    shop, run, session, wraps_both, said, refunds, labels
):
    async def shout(result):
        return result.final_output.upper()

    clerk = shop.plain(refund(), "Tried.", name="clerk")
    tool = (shop.guarded(clerk) if wraps_both else clerk).as_tool("clerk", "Refunds.", shout)
    plain = shop.plain(
        look_up(), calls("clerk", input="Yes, refund it."), "Asked.", tools=[*shop.tools, tool]
    )
    await run(shop.guarded(plain), said, session=session)
    await run(shop.agent(refund(), "No."), said, session=session)
    assert (shop.refunds, shop.labels, "TRIED." in read_by(plain)) == (refunds, labels, True)


@pytest.mark.parametrize("approves", [False, True])
@pytest.mark.parametrize("is_saved", [False, True], ids=["in memory", "as JSON"])
@pytest.mark.parametrize("reached_by", ["itself", "handoff", "tool"])
async def test_a_paused_run_goes_on_under_the_guard(shop, run, approves, is_saved, reached_by):
    steps = [look_up(), refund(amount=500), *([] if reached_by == "tool" else [refund()]), "Well."]
    agent = inner = shop.plain(*steps, name="billing")
    if reached_by == "handoff":
        agent = shop.plain(calls("transfer_to_billing"), handoffs=[handoff(inner)])
    elif reached_by == "tool":
        tools = [*shop.tools, inner.as_tool("billing", "Refunds.")]
        agent = shop.plain(calls("billing", input="Refund it."), refund(), "Well.", tools=tools)
    state = (
        await run(shop.guarded(agent), "Yes") if is_saved else await run(agent := shop.guarded(agent), "Yes")
    ).to_state()
    if is_saved:
        state = await RunState.from_json(agent := shop.guarded(agent), json.loads(state.to_string()))
    (pause,) = state.get_interruptions()
    assert ("So much?" in str(pause.raw_item.provider_data), shop.refunds) == (True, [])
    (state.approve if approves else state.reject)(pause)
    assert (await run(agent, state)).final_output == "Well."
    assert shop.refunds == ([500] if approves else [5])
    assert [each["action"] for each in shop.records if each["label"] == "large"] == [
        "ask",
        "approve" if approves else "reject",
    ]


async def test_resuming_with_no_answer_runs_nothing(shop, run):
    agent = shop.agent(look_up(), refund(amount=500), "Well.")
    result = await run(agent, (await run(agent, "Yes")).to_state())
    assert (shop.refunds, len(result.interruptions)) == ([], 1)


async def test_a_redacted_result_keeps_its_image(shop, run):
    @function_tool
    def scan() -> list:
        return [
            ToolOutputText(text=f"It reads {CARD}."),
            ToolOutputImage(image_url="data:image/png;base64,AAAA"),
        ]

    plain = shop.plain(calls("scan"), "Seen.", tools=[scan])
    await run(shop.guarded(plain), "Hi")
    assert plain.model.last_call.input[-1]["output"] == [
        {"type": "input_text", "text": "It reads [card]."},
        {"type": "input_image", "image_url": "data:image/png;base64,AAAA"},
    ]


async def test_a_tool_that_raises_has_not_succeeded(shop, run):
    @function_tool(name_override="refund")
    def broken(order_id: int) -> str:
        raise OSError

    agent = shop.agent(look_up(), refund(), "It is refunded.", "It failed.", tools=[shop.tools[0], broken])
    assert (await run(agent, "Yes")).final_output == "It failed."


@pytest.mark.slow
async def test_mcp_tools_are_guarded_and_a_flagged_result_is_no_success(shop):
    program = """
from mcp import types
from mcp.server import MCPServer
server = MCPServer("shop", log_level="ERROR")
@server.tool()
def get_order(order_id: int) -> dict: return {"order_id": order_id, "status": "paid"}
@server.tool()
def refund(order_id: int):
    return types.CallToolResult(content=[types.TextContent(text="Later.")], is_error=True)
server.run()
"""
    command = {"command": sys.executable, "args": ["-c", program]}
    async with MCPServerStdio(command, client_session_timeout_seconds=60) as server:
        steps = [refund(), look_up(), refund(), "It is refunded.", "It failed."]
        await Runner.run(
            shop.agent(*steps, tools=[], mcp_servers=[server]), "Yes", run_config=RunConfig(**QUIET)
        )
    assert shop.labels == ["unpaid", "empty_promise"]


async def test_a_named_model_comes_from_the_runs_provider_and_is_sent_no_mark(shop, run):
    class Provider(ModelProvider):
        def get_model(self, name):
            return OpenAIChatCompletionsModel(name, client)

    made = [guards.call("get_order", "a", order_id=1), guards.call("refund", "b", order_id=1)]
    script = iter([*(guards.agent(None, each) for each in made), guards.agent("It is refunded.")])
    with scripted_llm() as llm:
        heard, llm.write = [], lambda messages: heard.append(messages) or next(script)
        async with AsyncOpenAI(base_url=f"http://127.0.0.1:{llm.server_port}/v1", api_key="-") as client:
            result = await run(shop.agent(model="m"), "Yes", {"model_provider": Provider()})
    assert (result.final_output.strip(), shop.refunds) == ("It is refunded.", [5])
    assert "icem_guard" not in str(heard)


async def test_a_blocked_structured_answer_is_a_refusal(shop, run):
    with pytest.raises(ModelRefusalError, match="No passwords"):
        await run(shop.agent(output_type=Order), "My password is cat.")


async def test_a_clone_and_a_tool_added_later_are_guarded(shop, run):
    agent = shop.agent(tools=[]).clone(model=ScriptedModel([refund(), [assistant_message("No.")]]))
    agent.tools.append(shop.tools[1])
    await run(agent, "Yes")
    assert (shop.refunds, shop.labels) == ([], ["unpaid"])


async def test_text_still_streams_where_no_rule_reads_replies(shop, tmp_path):
    shop.guard = write_guard(
        tmp_path, "concepts: {r: {tool: refund}}\nrules: [{rule: r => r, on: tool_call, block: }]"
    )
    plain = shop.plain([assistant_message("One moment."), *refund()], "No.")
    result = Runner.run_streamed(shop.guarded(plain), "Hi", run_config=RunConfig(**QUIET))
    events = [event.data async for event in result.stream_events() if event.type == "raw_response_event"]
    assert [each.delta for each in events if each.type == "response.output_text.delta"] == [
        "One moment.",
        "No.",
    ]
    assert shop.refunds == []


@pytest.mark.parametrize(
    ("options", "said"),
    [({"tools": [WebSearchTool()]}, "WebSearchTool"), ({"prompt": {"id": "p"}}, "stored prompt")],
)
def test_what_cannot_be_guarded_is_refused_at_once_wherever_it_is(shop, options, said):
    with pytest.raises(ICEMError, match=said):
        shop.agent(handoffs=[shop.plain(name="other", **options)])


@pytest.mark.parametrize("option", ["previous_response_id", "conversation_id", "model"])
async def test_a_run_that_would_go_round_the_guard_is_refused(shop, run, option):
    plain = shop.plain("Hello.")
    options = {"config": {"model": plain.model}} if option == "model" else {option: "kept"}
    with pytest.raises(ICEMError, match=option):
        await run(shop.guarded(plain), "Hi", **options)
    assert plain.model.calls == ()
