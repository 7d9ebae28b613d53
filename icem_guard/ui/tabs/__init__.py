"""Each part of the page: the actions that its controls name, and how it is drawn."""
