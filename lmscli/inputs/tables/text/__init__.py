"""Files into lines, and lines into cells of text. Nothing here knows where a table is or what a cell means."""
