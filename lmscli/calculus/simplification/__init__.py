"""Putting an expression or a condition in the form in which a textbook would print it."""
