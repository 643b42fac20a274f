"""Reporting and drawing a projection."""
