"""The report of a least-squares fit."""
