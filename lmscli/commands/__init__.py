"""A folder for each command, with its `options.py`, `solve.py` and `report.py`. `shared/` serves several."""
