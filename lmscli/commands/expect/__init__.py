"""The command `expect`."""
