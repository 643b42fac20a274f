"""The command `lmmse`."""
