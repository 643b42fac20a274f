"""A model, into moments and posteriors. Every module here loads SymPy."""
