"""Pipes the chain into another Runnable: negative reviews go to the manager, with the reason.

python chains/triage.py "The soup was cold and we waited an hour for it."
"""

import sys
from typing import Any

from langchain_core.runnables import Runnable, RunnableLambda

from icem_guard import Verdict
from icem_guard.langchain import ICEMChain

QUEUES = {"negative": "manager", "positive": "marketing", None: "inbox"}


def route(verdict: Verdict) -> dict[str, str]:
    return {"queue": QUEUES[verdict.label], "why": verdict.explanation}


def triage(llm: str | None = None) -> Runnable[Any, dict[str, str]]:
    return ICEMChain.load("restaurant", llm=llm) | RunnableLambda(route)


if __name__ == "__main__":
    print(
        triage().invoke(
            {"review": " ".join(sys.argv[1:]) or "The soup was cold and we waited an hour for it."}
        )
    )
