"""Guard LLM agents with logic rules that a person can read and edit."""

from icem_guard.errors import ICEMError
from icem_guard.model import ICEM
from icem_guard.policy import Policy
from icem_guard.results import Prediction, Verdict
from icem_guard.rules import Rule
from icem_guard.task import Task

__all__ = ["ICEM", "ICEMError", "Policy", "Prediction", "Rule", "Task", "Verdict"]
