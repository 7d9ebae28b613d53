"""Guards a conversation: what to read, which action wins, and the record of it. No agent framework."""
