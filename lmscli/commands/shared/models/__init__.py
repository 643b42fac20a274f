"""Reading a probability model from the options, and the parts of a report that describe one."""
