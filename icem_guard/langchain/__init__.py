"""ICEM in LangChain: a chain, tools, a decision model, and middleware that guards an agent."""

from icem_guard.guard.actions import Ask, Block, Retry, Steer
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
