"""An annotator fills in the concepts that nobody labelled, so that a small model can learn them."""
