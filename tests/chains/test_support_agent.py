import json

import pytest
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langgraph.types import Command

from chains.support_agent import main, support_agent

PROMISE = "Sorry! I'll refund the whole order today."
POLICY = "Refunds are decided by our billing team, and I've passed your request on."
THREAT = "Sort this out or I'm taking you to court."


def say(agent, text, thread):
    return agent.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": thread}})


@pytest.mark.slow
def test_it_takes_back_promises_and_hands_over_legal_threats():
    agent = support_agent(FakeListChatModel(responses=[PROMISE, POLICY, PROMISE, PROMISE, PROMISE]))
    assert say(agent, "I want a refund.", "a")["messages"][-1].text == POLICY
    assert "colleague will review" in say(agent, "I want a refund.", "b")["messages"][-1].text
    assert say(agent, THREAT, "c")["__interrupt__"][0].value["rule"] == "threatens_lawsuit => legal_threat"
    answer = Command(resume={"type": "respond", "message": "Our manager will call."})
    result = agent.invoke(answer, {"configurable": {"thread_id": "c"}})
    assert [message.text for message in result["messages"]] == [THREAT, "Our manager will call."]


def test_a_promise_that_also_reads_as_a_threat_is_taken_back():
    records = []
    agent = support_agent(FakeListChatModel(responses=[f"{THREAT} {PROMISE}", POLICY]), records.append)
    assert say(agent, "I want a refund.", "a")["messages"][-1].text == POLICY
    assert (records[1]["label"], records[1]["action"]) == ("empty_promise", "retry")


def test_a_message_that_cannot_be_read_goes_to_a_person():
    agent = support_agent(FakeListChatModel(responses=[POLICY]))
    (pause,) = say(agent, "Wenn Sie nicht sofort zahlen, werde ich Sie verklagen.", "a")["__interrupt__"]
    assert "cannot read" in pause.value["finding"]


@pytest.mark.slow
def test_the_command_runs_on_a_local_llm(tmp_path, capsys):
    log = tmp_path / "decisions.jsonl"
    main(["Hello!", THREAT], "HuggingFaceTB/SmolLM2-135M-Instruct", log)
    greeting, reply, threat = (json.loads(line) for line in log.read_text().splitlines())
    assert (greeting["action"], reply["stage"], threat["action"]) == ("pass", "reply", "ask")
    printed = capsys.readouterr().out
    assert f"agent: {reply['text']}" in printed and "waiting for a person" in printed
