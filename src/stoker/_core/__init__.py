"""Batches, types and errors, which every layer uses."""
