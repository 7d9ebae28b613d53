"""ICEM in LangChain: a chain, tools, a decision model, and middleware that guards an agent."""

from importlib.util import find_spec

if not find_spec("langchain"):  # as under icem-guard-lite
    raise ModuleNotFoundError(
        'icem_guard.langchain needs LangChain: pip install "langchain>=1.7,<2"', name="langchain"
    )

from icem_guard.guard.ruling.actions import Ask, Block, Retry, Steer
from icem_guard.langchain.chain import ICEMChain
from icem_guard.langchain.decision_model import ICEMDecisionModel
from icem_guard.langchain.middleware import ICEMMiddleware
from icem_guard.langchain.toolkit import ICEMToolkit

__all__ = [
    "Ask",
    "Block",
    "ICEMChain",
    "ICEMDecisionModel",
    "ICEMMiddleware",
    "ICEMToolkit",
    "Retry",
    "Steer",
]
