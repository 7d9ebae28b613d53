"""Which rules hold, the ruling, and what each action does."""
