"""Reading, solving and reporting a linear least-squares fit."""
