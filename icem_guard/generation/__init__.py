"""From a rule to an LLM's words, and the check that they follow it."""
