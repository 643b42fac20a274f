"""The command `tls`."""
