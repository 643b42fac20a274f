"""An exact calculator for linear estimation and least squares."""

__version__ = "0.2.0"
