"""Exact scalars and matrices, and their correct decimals."""
