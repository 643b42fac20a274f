"""The report of a total least-squares fit."""
