"""The report of rls."""
