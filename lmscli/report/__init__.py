"""A result as a report: entries, steps, identities and checks."""
