"""The command `rls`."""
