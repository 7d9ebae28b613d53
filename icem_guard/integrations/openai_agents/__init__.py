"""`guarded`: one line that makes an agent of the OpenAI Agents SDK obey a guard. See docs/adapters.md."""

from importlib.util import find_spec

from icem_guard.errors import ICEMError

if not find_spec("agents"):
    raise ICEMError('This needs the OpenAI Agents SDK. In a clone: pip install ".[openai-agents]"')

from icem_guard.integrations.openai_agents.agent import guarded

__all__ = ["guarded"]
