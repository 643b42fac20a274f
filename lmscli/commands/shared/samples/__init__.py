"""What the commands share for problems with N samples, and for those with a fixed unknown."""
