"""Adaptive filters, which learn their taps from samples."""
