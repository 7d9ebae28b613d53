"""The workbench, as a Gradio app. `state` holds what each visitor has done, and `tabs` the controls."""

from icem_guard.ui.app import build

__all__ = ["build"]
