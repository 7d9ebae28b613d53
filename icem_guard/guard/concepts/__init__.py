"""What can make a guard's concept true: an exact fact, or something read from a text."""
