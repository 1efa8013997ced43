"""Finds, reads and parses stored data."""
