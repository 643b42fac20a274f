"""The Wiener filters with infinitely many taps."""
