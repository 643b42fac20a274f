"""Regions given by inequalities: deciding them, and cutting them into cells with plain limits."""
