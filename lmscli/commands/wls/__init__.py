"""The command `wls`."""
