"""Finding the table in a file: `search` makes the `Layout` record, and `body` gives the rows that it describes."""
