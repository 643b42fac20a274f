"""Means, conditional means, posteriors and estimators of a model."""
