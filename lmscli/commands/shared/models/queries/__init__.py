"""Queries such as E[X | Y]: those of `expect`, and those that --check takes as keys in any model."""
