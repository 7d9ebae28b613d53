"""Guard LLM agents with logic rules that a person can read and edit."""

from icem_guard.errors import ICEMError
from icem_guard.guard.guard import Guard
from icem_guard.logic.policy import Policy
from icem_guard.logic.results import Prediction, Verdict
from icem_guard.logic.rules import Rule
from icem_guard.logic.task import Task
from icem_guard.model import ICEM

__all__ = ["ICEM", "Guard", "ICEMError", "Policy", "Prediction", "Rule", "Task", "Verdict"]
