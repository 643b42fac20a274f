"""Running a command: its options, the precision, the time limit, the worker process and the result."""
