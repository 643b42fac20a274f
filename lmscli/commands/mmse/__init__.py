"""The command `mmse`."""
