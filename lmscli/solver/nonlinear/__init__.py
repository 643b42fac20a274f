"""Nonlinear least squares: floats to get near a minimum, and balls to prove where it is."""
