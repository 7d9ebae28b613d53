"""From labelled texts to a model's parts."""
