"""The command `project`."""
