"""`mmse` for a model with families."""
