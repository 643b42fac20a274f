"""The command `linear-lms`."""
