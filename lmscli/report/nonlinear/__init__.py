"""The report of a nonlinear fit."""
