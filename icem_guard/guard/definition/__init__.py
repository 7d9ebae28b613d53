"""A guard's file, as typed models, and the guard that it defines."""
