"""Data behind URLs, through fsspec."""
