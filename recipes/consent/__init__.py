"""How the shipped consent model is made."""
