"""A probability model, into moments and posteriors."""
