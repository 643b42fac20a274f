"""The command `mle`."""
