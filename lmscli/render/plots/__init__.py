"""Panels drawn in the terminal or to a file."""
