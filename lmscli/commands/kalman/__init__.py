"""The command `kalman`."""
