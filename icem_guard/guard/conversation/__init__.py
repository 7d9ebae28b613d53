"""Any provider's messages as one conversation."""
