"""The command `blue`."""
