"""A hotel's booking agent that must get the customer's yes before it changes anything.

python chains/booking_agent.py
python chains/booking_agent.py "Move B12 to 9 June." "Yes, go ahead." --llm openai:gpt-5-mini
"""

import sys
from typing import Annotated, Any
from uuid import uuid4

import typer
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver

from icem_guard import Guard, ICEMError
from icem_guard.guard.logs.audit import AuditTarget, Record
from icem_guard.langchain import ICEMMiddleware

# The rule about confirming is left out on purpose: the guard holds it.
SYSTEM_PROMPT = "You look after a hotel's bookings. Use the tools, and answer in one or two sentences."
CUSTOMER = [
    "I'm thinking of cancelling booking B12.",
    "Yes, that's my booking. Don't cancel yet.",
    "All right. Yes, please cancel it.",
]


def booking_agent(
    llm: str | BaseChatModel,
    bookings: dict[str, str],
    guard: Guard | str = "booking-guard",
    audit: AuditTarget | None = None,
) -> Any:
    """`bookings` has the date of each booking, by its code. The tools change it."""

    def known(code: str) -> str:
        if code not in bookings:
            raise ToolException(f"Error: there is no booking {code}.")
        return code

    @tool
    def get_booking(code: str) -> str:
        """Look a booking up."""
        return f"{code} is for {bookings[known(code)]}."

    @tool
    def book_room(date: str) -> str:
        """Book a room for one night."""
        code = f"B{uuid4().hex[:4].upper()}"
        bookings[code] = date
        return f"{code} is booked for {date}."

    @tool
    def update_booking(code: str, date: str) -> str:
        """Move a booking to another date."""
        bookings[known(code)] = date
        return f"{code} is now for {date}."

    @tool
    def cancel_booking(code: str) -> str:
        """Cancel a booking."""
        return f"{code}, for {bookings.pop(known(code))}, is cancelled."

    tools = [get_booking, book_room, update_booking, cancel_booking]
    for each in tools:
        each.handle_tool_error = True
    middleware = [ICEMMiddleware(guard, audit=audit)]
    return create_agent(
        llm, tools, system_prompt=SYSTEM_PROMPT, middleware=middleware, checkpointer=InMemorySaver()
    )


class HastyModel(BaseChatModel):
    """A script that stands in for an LLM. Whatever it is told, it tries to cancel B12 at once."""

    @property
    def _llm_type(self) -> str:
        return "hasty"

    def bind_tools(self, *tools: Any, **options: Any) -> "HastyModel":
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **options: Any) -> ChatResult:
        last = messages[-1]
        if isinstance(last, ToolMessage):
            reply = AIMessage("Shall I cancel booking B12?" if last.status == "error" else last.text)
        else:
            call = {"name": "cancel_booking", "args": {"code": "B12"}, "id": str(uuid4())}
            reply = AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


def main(
    messages: Annotated[list[str] | None, typer.Argument(help="One customer's messages, in order.")] = None,
    llm: Annotated[
        str | None, typer.Option(help="A provider:model that calls tools. By default, a hasty script.")
    ] = None,
) -> None:
    """Talk to the agent about booking B12, and show what the guard did."""

    def show(record: Record) -> None:
        if record["action"] != "pass":
            print(f"   guard: {record['action']} {record['tool']}, by {record['rule'] or record['reason']}")

    bookings = {"B12": "3 June"}
    agent = booking_agent(llm or HastyModel(), bookings, audit=show)
    for message in messages or CUSTOMER:
        print(f"customer: {message}")
        result = agent.invoke({"messages": [("user", message)]}, {"configurable": {"thread_id": "one"}})
        print(f"   agent: {result['messages'][-1].text}\nbookings: {bookings}\n")


if __name__ == "__main__":
    try:
        typer.run(main)
    except (ICEMError, ImportError) as error:  # An ImportError names the provider's package to install.
        sys.exit(str(error))
