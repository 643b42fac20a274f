"""The command `ls-filter`."""
