"""Runs compiled graphs on batches."""
