"""The command `wiener`."""
