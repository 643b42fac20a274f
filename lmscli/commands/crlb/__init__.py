"""The command `crlb`."""
