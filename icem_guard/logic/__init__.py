"""Rules decide. Tasks, rules, policies and results, and the way from concept scores to a label. No torch."""
