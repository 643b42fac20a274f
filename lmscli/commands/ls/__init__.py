"""The command `ls`."""
