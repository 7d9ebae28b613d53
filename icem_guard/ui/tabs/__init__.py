"""One file for each tab: its controls, what they do, and what it draws."""
