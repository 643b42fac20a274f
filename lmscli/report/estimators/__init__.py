"""The report of a linear estimator."""
