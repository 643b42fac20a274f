"""The shared solver, and the estimators built on it."""
