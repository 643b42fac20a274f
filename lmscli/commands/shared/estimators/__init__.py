"""Solving and reporting a linear estimation problem that is given by its moments."""
