"""The workbench. `state` holds what each visitor has done, `tabs` the controls, and `templates` the look."""
