"""The ICEM paper's tables and figures, measured again with this package."""
