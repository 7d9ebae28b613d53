"""From labelled texts to a model's parts."""

from icem_guard.training.pipeline import Settings, train

__all__ = ["Settings", "train"]
