"""The Python interface: each command as a function, solved in a worker so that the caller is left as it was."""
