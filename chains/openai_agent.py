"""A shop's agent on the OpenAI Agents SDK, which may cancel only an order that has not been sent.

python chains/openai_agent.py
python chains/openai_agent.py "Cancel B2, please." --llm gpt-5-mini
"""

import json
from pathlib import Path
from typing import Annotated, Any
from uuid import uuid4

import typer
from agents import Agent, RunConfig, Runner, function_tool
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from icem_guard.integrations.openai_agents import guarded

GUARD = Path(__file__).with_name("shop-guard.yaml")


def hasty(step: Any) -> list[Any]:
    """A script that stands in for an LLM. It looks the order up, and cancels it whatever it finds."""
    order_id = "A1" if "A1" in step.input[0]["content"] else "B2"
    results = [item["output"] for item in step.input if "output" in item]
    if len(results) == 2:
        return [assistant_message(results[-1])]
    tool = "cancel_order" if results else "get_order"
    return [function_call(tool, json.dumps({"order_id": order_id}), call_id=str(uuid4()))]


def main(
    messages: Annotated[list[str] | None, typer.Argument(help="Each is another customer's.")] = None,
    llm: Annotated[str | None, typer.Option(help="An OpenAI model. By default, a hasty script.")] = None,
) -> None:
    """Ask the agent to cancel A1, which is pending, or B2, which has been sent."""
    orders = {"A1": "pending", "B2": "sent"}

    @function_tool
    def get_order(order_id: str) -> dict[str, str]:
        """Look an order up."""
        return {"order_id": order_id, "status": orders[order_id]}

    @function_tool
    def cancel_order(order_id: str) -> str:
        """Cancel an order."""
        orders[order_id] = "cancelled"
        return f"{order_id} is cancelled."

    for message in messages or ["Cancel B2, please.", "Cancel A1, please."]:
        model = llm or ScriptedModel([ModelStep.respond(hasty)] * 3)
        agent = Agent[None](
            "shop", instructions="Help with orders.", model=model, tools=[get_order, cancel_order]
        )
        result = Runner.run_sync(guarded(agent, GUARD), message, run_config=RunConfig(tracing_disabled=True))
        print(f"customer: {message}\n   agent: {result.final_output}\n  orders: {orders}\n")


if __name__ == "__main__":
    typer.run(main)
