"""Networks read. From a text to its concept scores, and the evidence for them."""
