"""Models on disk: where they are, their folders and versions, and exports."""
