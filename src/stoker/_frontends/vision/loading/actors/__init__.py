"""Runs a `DataLoader` on Ray actors."""
