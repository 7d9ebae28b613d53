"""The hooks that carry out a guard's rulings, one class for each place where it can stand."""
