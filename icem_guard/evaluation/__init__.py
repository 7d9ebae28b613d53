"""Measure a model on labelled texts, or against another model."""

from icem_guard.evaluation.changes import Change, Changes, compare_models

__all__ = ["Change", "Changes", "compare_models"]
