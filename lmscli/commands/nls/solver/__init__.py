"""Finding a minimum of a nonlinear sum of squares, and proving its digits."""
