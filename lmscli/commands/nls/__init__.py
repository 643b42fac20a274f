"""The command `nls`."""
