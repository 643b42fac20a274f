"""The command `lms-filter`."""
