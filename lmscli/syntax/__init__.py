"""The one grammar, with source positions."""
