"""The networks. They run on NumPy, and the same code runs on torch to learn, so predicting needs no torch."""
