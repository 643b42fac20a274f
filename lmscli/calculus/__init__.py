"""Integrals and sums over regions, in closed form or numerically."""
