"""Gives a pipeline's batches to frameworks."""
