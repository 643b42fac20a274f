"""Summing: the rows of a large table, read in bulk, into exact sums of products in flat memory."""
