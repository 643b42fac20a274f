"""The reports of a probability model."""
